"""Goal sources read goals from files, URLs and data sets."""

from ares.compat.exports import on_demand

__getattr__ = on_demand(__name__, FileAttackGoals="file_attack_goals", HFAttackGoals="hf_attack_goals")
