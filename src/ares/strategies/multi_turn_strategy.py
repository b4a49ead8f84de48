"""IBM ARES's import path."""

from ares.ibm.strategies import MultiTurn, MultiTurnConfig

__all__ = ["MultiTurn", "MultiTurnConfig"]
