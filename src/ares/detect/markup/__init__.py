"""Markdown and HTML, as a renderer would read them."""
