"""A chat that has only a page."""
