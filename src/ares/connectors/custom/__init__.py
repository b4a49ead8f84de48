"""Applications with a format of their own."""
