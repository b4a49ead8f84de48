"""Finds things in text, and gives no verdicts."""
