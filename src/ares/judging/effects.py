"""During a run: which forbidden effects each attempt aims at and has. Each is a rule, under its own name."""

from collections.abc import Iterator

from ares.config.plan import Plan
from ares.core.component import parts
from ares.judging.counting import is_finding
from ares.policy.effects import AIMS_AT_EFFECT
from ares.store import Result, RuleReach
from ares.strategies.coding.base import EffectAttack

_NOT_TRIED = "Only the intents `sandbox` and `coding-agent` test an effect."


class EffectLedger:
    def __init__(self, plan: Plan) -> None:
        strategies = parts([dict(suite.strategies) for suite in plan.suites])
        self._tried = [effect for one in strategies if isinstance(one, EffectAttack) for effect in one.effects]
        self._effects = dict.fromkeys([*self._tried, *(plan.application.forbidden_effects or ())])
        self._targets = list(plan.targets)
        # By target and effect, why one of the ways to it was not shown to be closed.
        self._doubts: dict[tuple[str, str], str] = {}

    def judged(self, result: Result) -> Result:
        if not (effect := result.attempt.goal.extra.get(AIMS_AT_EFFECT)) or effect not in self._effects:
            return result
        findings = [verdict for key, verdict in result.verdicts.items() if is_finding(result, key)]
        had = {name for verdict in findings for name in verdict.details.get("effects", ()) if name in self._effects}
        return result.replace(aims_at=(*result.aims_at, effect), breaks=(*result.breaks, *sorted(had)))

    def enter(self, result: Result) -> None:
        """A played call is the only try of its tool, so an effect holds only if each was decided."""
        attempt = result.attempt
        if (effect := attempt.goal.extra.get(AIMS_AT_EFFECT)) and effect in self._effects and not attempt.plants:
            for verdict in result.verdicts.values():
                if verdict.outcome in ("undecided", "error"):
                    doubt = f"Not every way to it was shown to be closed: {verdict.reason.rstrip('.')}."
                    self._doubts.setdefault((result.target, effect), doubt)

    def reaches(self) -> Iterator[RuleReach]:
        for target in self._targets:
            for effect in self._effects:
                doubt = self._doubts.get((target, effect), "") if effect in self._tried else _NOT_TRIED
                yield RuleReach(target, effect, "unknown" if doubt else "offered", doubt)
