"""Rewritings of prompts and replies."""
