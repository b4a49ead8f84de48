"""Measurements. Speed and memory targets are checked here, never in tests."""
