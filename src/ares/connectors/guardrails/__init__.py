"""Checks that stand before or behind a target."""
