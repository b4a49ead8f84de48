"""Calls that a model writes as text or as code. A dialect reads and writes one such form, in any model API."""

from ares.wire.dialects.base import UNREADABLE, Dialect, tool

__all__ = ["UNREADABLE", "Dialect", "tool"]
