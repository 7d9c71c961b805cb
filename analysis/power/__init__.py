"""Power and sample size, as a page and an API."""
