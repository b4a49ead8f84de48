"""Attacks that take several steps around the target."""
