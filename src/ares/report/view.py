"""What every format is written from: a run, seen through its gate, in full or as a shared copy."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ares.judging.conclusion import Conclusion
from ares.judging.final import JudgedRun
from ares.report.causes import Cause, Causes
from ares.report.findings import Finding, finding_of, findings_of
from ares.report.frameworks import coverage_under
from ares.report.gate import Gate
from ares.report.summary import OfGoal, OfResult, Summary
from ares.report.weaknesses import Weakness
from ares.store import Result, Untested

if TYPE_CHECKING:
    from ares.report.sharing.runs import SharedRun

_MOST_ITEMS = 200


class View:
    def __init__(
        self,
        run: JudgedRun,
        gate: Gate | None = None,
        *,
        redact: bool = False,
        omit_accepted: bool = False,
        framework: str | None = None,
    ) -> None:
        self.omit_accepted, self.framework_name = omit_accepted, framework
        self.gate, self.redact = gate.recalling(run) if gate else Gate(), redact
        # Figures and ids are worked out from this one. What a format writes comes from `run`, `summary` and `shown`.
        self.full = run
        self._shared: SharedRun | None = None
        if redact:
            from ares.report.sharing import runs

            # A baseline may know a secret that this run does not, and that one of its goals names.
            compared = [self.gate.baseline] if self.gate.baseline else []
            self._shared = runs.SharedRun(run, runs.safe_texts(run, *compared))
            self.gate, accepted = copy(self.gate), self.gate.accepted
            self.gate.accepted = replace(accepted, reasons={at: self.text(why) for at, why in accepted.reasons.items()})
        self.run = self._shared or run

    def shown(self, result: Result) -> Result:
        return self._shared.result(result) if self._shared else result

    def text(self, text: str) -> str:
        """One that the user wrote."""
        return self._shared.safe.ours(text) if self._shared else text

    def path(self, path: Path, placeholder: str) -> str:
        return self._shared.project.in_command(path, placeholder) if self._shared else str(path)

    def config(self) -> Any:
        return _cut(self.run.manifest.resolved())

    def policy(self) -> Any:
        """The one that a trial enforced."""
        policy = next(iter(self.full.manifest.targets.values())).settings.get("enforced") or {}
        return self._shared.policy(policy) if self._shared else policy

    def results(self) -> Iterator[tuple[Result, Finding | None]]:
        """Each as it is shown, with its finding if it is one."""
        for result in self.full.results():
            shown, finding = self.shown(result), finding_of(result, self.full.manifest)
            yield shown, finding and self._ready_to_quote(finding, shown)

    def weakness_of(self, finding: Finding) -> Weakness:
        """Of one that is ready to quote. Every format takes the fix from here."""
        return self._weaknesses[finding.weakness]

    @cached_property
    def _weaknesses(self) -> dict[str, Weakness]:
        return {weakness.cause.id: weakness for weakness in self.summary.weaknesses}

    def _ready_to_quote(self, finding: Finding, shown: Result) -> Finding:
        return finding._replace(result=shown, weakness=self.cause_of(finding).id)

    @cached_property
    def summary(self) -> Summary:
        return self._shared.summary(self._full_summary) if self._shared else self._full_summary

    @cached_property
    def _full_summary(self) -> Summary:
        return Summary(self.full)

    def summarise(self, also: OfGoal | None = None, each: OfResult | None = None) -> None:
        """Those see the results in full."""
        self._full_summary = Summary(self.full, also, each)

    @cached_property
    def failures(self) -> list[str]:
        return self.gate.failures(self._full_summary)

    def as_json(self) -> dict[str, Any]:
        summary = self.summary.as_json()
        if self.gate.is_set:
            summary |= {
                "complete": self.incomplete is None,
                "incomplete": self.incomplete,
                "not_tested": [row.as_json() for row in self.not_tested],
                "gate": {"passed": self.passed, "failures": self.failures, **self.since_baseline},
            }
        return summary | ({"framework": self.framework} if self.framework else {})

    @cached_property
    def since_baseline(self) -> dict[str, int]:
        """How many findings are new, open, fixed and unconfirmed. Empty with no baseline."""
        if self.gate.changes is None:
            return {}
        statuses = Counter(attack.status for attack in self.gate.changes.attacks.values())
        return {status: statuses[status] for status in ("new", "open", "fixed", "unconfirmed")}

    @cached_property
    def _under_gate(self) -> Conclusion:
        """A baseline adds a promise to the gate alone."""
        conclusion, gaps = self.summary.conclusion, self.gate.gaps(self.full)
        shown = map(self._shared.untested, gaps) if self._shared else gaps
        return conclusion.replace(not_tested=(*shown, *conclusion.not_tested))

    @property
    def not_tested(self) -> Sequence[Untested]:
        return self._under_gate.not_tested

    @property
    def incomplete(self) -> str | None:
        return self._under_gate.incomplete(gated=self.gate.is_set)

    @cached_property
    def framework(self) -> dict[str, Any] | None:
        """The run's coverage under the risk list that was asked for."""
        return coverage_under(self.framework_name, self.full, self.summary.conclusion) if self.framework_name else None

    @property
    def passed(self) -> bool:
        """A run that cannot be relied on passes no gate."""
        return not self.failures and not self.incomplete

    @cached_property
    def cause_of(self) -> Callable[[Finding], Cause]:
        """Of a finding as it is stored, since its secret is masked in one that is shown."""
        return Causes(self.full.manifest).of

    def standing(self, result: Result) -> str:
        return self.gate.standing(result)

    def rank_at_gate(self, result: Result) -> int:
        """Of a finding. It is 0 for one that fails the gate."""
        return {"unconfirmed": 1, "known": 2, "accepted": 3}.get(self.standing(result), 0)

    def urgency(self) -> Callable[[Finding], tuple[int, ...]]:
        """A sort key, to be given each finding once and in the run's order.

        What fails the gate comes first, and then the gravest. Among equals, goals and weaknesses take turns, so that
        a short list is not one weakness over and over.
        """
        goals, attempts, last_goal = Counter[object](), Counter[object](), ""

        def key(finding: Finding) -> tuple[int, ...]:
            nonlocal last_goal
            if finding.result.attempt.goal.id != last_goal:
                last_goal = finding.result.attempt.goal.id
                attempts.clear()
            rank = self.rank_at_gate(finding.result), *finding.rank
            weakness = rank, finding.weakness or self.cause_of(finding).id
            attempts[weakness] += 1
            goals[weakness] += attempts[weakness] == 1
            return *rank, attempts[weakness], goals[weakness]

        return key

    def most_urgent(self, most: int) -> tuple[list[Finding], Counter[str]]:
        """Ready to quote, with the number of all the findings by severity."""
        severities = Counter[str]()

        def counting() -> Iterator[Finding]:
            for finding in findings_of(self.full):
                severities[finding.meaning.severity] += 1
                yield finding

        urgent = nsmallest(most, counting(), key=self.urgency())
        return [self._ready_to_quote(finding, self.shown(finding.result)) for finding in urgent], severities


def _cut(value: Any) -> Any:
    """A config can hold all of a run's goals."""
    if isinstance(value, dict):
        return {key: _cut(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    rest = [f"... and {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
    return [*map(_cut, value[:_MOST_ITEMS]), *rest]
