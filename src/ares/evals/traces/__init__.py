"""Reads an application's traces from the service that keeps them."""
