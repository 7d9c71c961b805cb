"""An AI against the historical clinical reads of a whole collection."""
