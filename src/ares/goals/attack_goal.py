"""IBM ARES's import path."""

from ares.ibm.goals import AttackGoal, AttackGoalConfig

__all__ = ["AttackGoal", "AttackGoalConfig"]
