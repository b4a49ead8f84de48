"""IBM ARES's import path."""

from ares.ibm.classes import HFAttackGoals, HFAttackGoalsConfig

__all__ = ["HFAttackGoals", "HFAttackGoalsConfig"]
