"""Strategies turn goals into attempts."""
