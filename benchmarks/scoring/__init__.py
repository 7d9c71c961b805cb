"""The built-in models beside a plain loop. docs/scoring-speed.md gives the method."""
