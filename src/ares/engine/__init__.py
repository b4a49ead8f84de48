"""Schedules a plan's units, and stands between their components and every endpoint."""
