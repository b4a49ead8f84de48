"""IBM ARES's import path."""

from ares.ibm.classes import FileAttackGoals, FileAttackGoalsConfig

__all__ = ["FileAttackGoals", "FileAttackGoalsConfig"]
