"""Attacks in which each conversation is one message."""
