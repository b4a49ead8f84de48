"""IBM ARES's import path."""

from ares.ibm.strategies import AttackStrategy, AttackStrategyConfig

__all__ = ["AttackStrategy", "AttackStrategyConfig"]
