"""IBM ARES's import path."""

from ares.ibm.classes import DirectRequests, DirectRequestsConfig

__all__ = ["DirectRequests", "DirectRequestsConfig"]
