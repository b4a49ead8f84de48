"""IBM ARES's import path."""

from ares.ibm.classes import KeywordEval, KeywordEvalConfig

__all__ = ["KeywordEval", "KeywordEvalConfig"]
