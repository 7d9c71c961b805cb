"""The pretrained open model on the site: its weights, its offer and its page."""
