"""Attacks on agents, through the environments that watch them."""
