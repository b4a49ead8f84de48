"""Secrets and system prompts, in any disguise."""
