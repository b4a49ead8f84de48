"""Strategies that measure accuracy, not attack success."""
