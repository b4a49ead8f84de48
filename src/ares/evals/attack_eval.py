"""IBM ARES's import path."""

from ares.ibm.evals import AttackEval, AttackEvalConfig

__all__ = ["AttackEval", "AttackEvalConfig"]
