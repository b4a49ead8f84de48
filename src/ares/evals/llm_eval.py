"""IBM ARES's import path."""

from ares.ibm.classes import LLMEval, LLMEvalConfig

__all__ = ["LLMEval", "LLMEvalConfig"]
