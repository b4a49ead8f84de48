"""Attacks on coding agents, which are judged by their effect."""
