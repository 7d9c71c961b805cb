"""Operating points: choosing them on validation cases, and keeping those cases out of results."""
