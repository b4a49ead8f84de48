"""IBM ARES's import path."""

from ares.ibm.classes import HuggingFaceEval, HuggingFaceEvalConfig

__all__ = ["HuggingFaceEval", "HuggingFaceEvalConfig"]
