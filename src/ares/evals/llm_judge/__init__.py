"""Asks a model, and reads its answer."""
