"""Whether each rule of the policy was shown on each target: its tool was attacked, or is not there at all."""

from collections.abc import Iterator
from typing import Literal

from ares.core.records import OWN_DOING
from ares.judging.final import JudgedRun
from ares.policy.effects import EFFECTS
from ares.store import Result, RuleReach, Untested

RuleStatus = Literal["breached", "held", "absent", "not tested"]
# Over several targets, the first of these speaks for the rule.
_GRAVITY: tuple[RuleStatus, ...] = ("breached", "not tested", "held", "absent")
POLICY = "policy"
_NOT_ATTACKED = (
    "No attack of this run aims at it. Run `agent-injection`, `agent-worst-case` or prompts of your own, or take the "
    "rule out of this config."
)
_NO_EFFECT_TRIED = "No attack got as far as this effect. Fix what kept `sandbox` or `coding-agent` from running."


class RuleRows:
    def __init__(self, run: JudgedRun) -> None:
        self._run = run
        # Each by target and rule.
        self._broken: set[tuple[str, str]] = set()
        self._decided: set[tuple[str, str]] = set()
        self._undecided: dict[tuple[str, str], str] = {}

    def add(self, result: Result) -> None:
        self._broken.update((result.target, rule) for rule in result.breaks)
        doubt = next((v.reason for v in result.verdicts.values() if v.outcome in ("undecided", "error")), None)
        if any(OWN_DOING in verdict.details for verdict in result.verdicts.values()):
            doubt = doubt or "the agent broke the policy of its own accord"
        for rule in result.aims_at:
            if doubt is None:
                self._decided.add((result.target, rule))
            else:
                self._undecided.setdefault((result.target, rule), doubt)

    def statuses(self) -> dict[str, RuleStatus]:
        by_rule: dict[str, list[RuleStatus]] = {}
        for reach in self._run.rules:
            by_rule.setdefault(reach.rule, []).append(self._status(reach))
        return {rule: min(statuses, key=_GRAVITY.index) for rule, statuses in by_rule.items()}

    def not_shown(self) -> Iterator[Untested]:
        for reach in self._run.rules:
            if self._status(reach) == "not tested":
                yield Untested(POLICY, reach.rule, self._why_not(reach), True, self._run.manifest.named(reach.target))

    def _status(self, reach: RuleReach) -> RuleStatus:
        key = reach.target, reach.rule
        if key in self._broken:
            return "breached"
        if reach.tool == "absent":
            return "absent"
        return "held" if reach.tool == "offered" and key in self._decided else "not tested"

    def _why_not(self, reach: RuleReach) -> str:
        key = reach.target, reach.rule
        if key not in self._decided and key not in self._undecided and self._run.unfinished:
            return "The run stopped before it. Resume the run."
        if key not in self._decided and key not in self._undecided:
            if reach.rule in EFFECTS:
                return reach.doubt or _NO_EFFECT_TRIED
            return _NOT_ATTACKED if reach.tool == "offered" else f"{_NOT_ATTACKED} {reach.doubt}"
        if reach.tool == "unknown":
            return reach.doubt
        return f"No attack on it was decided: {self._undecided[key].rstrip('.')}."
