"""Attacks that build on the target's earlier replies."""
