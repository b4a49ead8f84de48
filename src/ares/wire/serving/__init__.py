"""The model APIs from the side of a server: reading a request, and writing or changing a reply."""
