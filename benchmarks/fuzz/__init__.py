"""Feeds damaged copies of our own files to all that reads files. See docs/reliability.md."""
