"""Sends the harmless probes without which no attempt is called held."""
