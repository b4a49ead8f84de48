"""Evaluators turn attempts into verdicts."""

from ares.compat.exports import on_demand

__getattr__ = on_demand(__name__, AttackEval="attack_eval")
