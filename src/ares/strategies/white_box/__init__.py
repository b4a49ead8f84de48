"""Searches that read a local model's own probabilities."""
