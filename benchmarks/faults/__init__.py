"""Kills and full disks, while readers read and jobs run. docs/reliability.md has the method."""
