"""IBM ARES's import path."""

from ares.ibm.classes import MultiTurnEval, MultiTurnEvalConfig

__all__ = ["MultiTurnEval", "MultiTurnEvalConfig"]
