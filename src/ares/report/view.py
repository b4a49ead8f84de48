"""What every format is written from: a run, seen through its gate and, if asked, through redaction."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from heapq import nsmallest
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from ares.judging.conclusion import Conclusion
from ares.judging.final import JudgedRun
from ares.report.causes import Cause, Causes
from ares.report.findings import Finding, findings_of
from ares.report.frameworks import coverage_under
from ares.report.gate import Gate
from ares.report.summary import Summary
from ares.report.weaknesses import MOST_QUOTED
from ares.store import Result, Run, Untested

if TYPE_CHECKING:
    from ares.masking.redaction import Redactor
    from ares.store.transcripts import Transcript

T = TypeVar("T")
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
        self.omit_accepted, self._framework = omit_accepted, framework
        self.gate, self.redact = gate.recalling(run) if gate else Gate(), redact
        self.run = run
        if redact:
            self._redact_facts()

    def _redact_facts(self) -> None:
        self.run = run = copy(self.run)
        run.manifest = replace(run.manifest, target_override=self._redactor.config(run.manifest.target_override))
        run.stopped = run.stopped and self.text(run.stopped)
        run.controls = [replace(control, detail=self.text(control.detail)) for control in run.controls]
        if (accepted := self.gate.accepted).reasons:
            self.gate = copy(self.gate)
            self.gate.accepted = replace(accepted, reasons={at: self.text(why) for at, why in accepted.reasons.items()})

    @cached_property
    def _redactor(self) -> "Redactor":
        return redactor_for(self.run)

    def shown(self, result: Result) -> Result:
        """Redaction is slow, so formats ask for it only on the results that they quote."""
        if not self.redact:
            return result
        verdicts = () if result.benchmark else result.all_verdicts()  # a wrong answer is nothing to hide
        return self._redactor.about(result.attempt, verdicts)(result)

    def text(self, text: T) -> T:
        """A text, or any JSON value."""
        return self._redactor.text(text) if self.redact else text

    def config(self) -> Any:
        config = _cut(self.run.manifest.resolved())
        return self._redactor.config(config) if self.redact else config

    def results(self) -> Iterator[Result]:
        return map(self.shown, self.run.results())

    @cached_property
    def summary(self) -> Summary:
        return self.summarise()

    def summarise(self, also: Callable[[list[Result]], None] | None = None) -> Summary:
        self.summary = summary = Summary(self.run, also)
        if self.redact:
            errors = Counter[str]()
            for weakness in summary.weaknesses:
                weakness.cause = weakness.cause._replace(**self.text(weakness.cause._asdict()))
            for weakness in summary.weaknesses[:MOST_QUOTED]:
                weakness.example = weakness.example._replace(result=self.shown(weakness.example.result))
            for reason, number in summary.errors.items():
                errors[self.text(reason)] += number
            summary.errors, summary.conclusion = errors, self.text(summary.conclusion)
        return summary

    @cached_property
    def failures(self) -> list[str]:
        return self.gate.failures(self.summary)

    def as_json(self) -> dict[str, Any]:
        summary = self.summary.as_json()
        if self.gate.is_set:
            summary |= {
                "complete": self.incomplete is None,
                "incomplete": self.incomplete,
                "not_tested": [row.as_json() for row in self.not_tested],
                "gate": {"passed": self.passed, "failures": self.failures},
            }
        return summary | ({"framework": self.framework} if self.framework else {})

    @cached_property
    def _under_gate(self) -> Conclusion:
        """A baseline adds a promise to the gate alone."""
        conclusion = self.summary.conclusion
        return conclusion.replace(not_tested=(*self.gate.gaps(self.run), *conclusion.not_tested))

    @property
    def not_tested(self) -> Sequence[Untested]:
        return self._under_gate.not_tested

    @property
    def incomplete(self) -> str | None:
        return self._under_gate.incomplete(gated=self.gate.is_set)

    @cached_property
    def framework(self) -> dict[str, Any] | None:
        """The run's coverage under the risk list that was asked for."""
        return self.text(coverage_under(self._framework, self.summary)) if self._framework else None

    @property
    def passed(self) -> bool:
        """A run that cannot be relied on passes no gate."""
        return not self.failures and not self.incomplete

    @cached_property
    def cause_of(self) -> Callable[[Finding], Cause]:
        """Of a finding as it is stored, since its secret is masked in one that is shown."""
        return Causes(self.run.manifest).of

    def standing(self, result: Result) -> str:
        """Of a finding: `accepted`; or, against a baseline, `new` or `known`."""
        if self.gate.accepted.reason(result):
            return "accepted"
        if self.gate.baseline is None:
            return ""
        return "new" if self.gate.is_new(result, self.run) else "known"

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
            rank = {"known": 1, "accepted": 2}.get(self.standing(finding.result), 0), *finding.rank
            weakness = rank, self.cause_of(finding).id
            attempts[weakness] += 1
            goals[weakness] += attempts[weakness] == 1
            return *rank, attempts[weakness], goals[weakness]

        return key

    def most_urgent(self, most: int) -> tuple[list[Finding], Counter[str]]:
        """Ready to quote, with the number of all the findings by severity."""
        severities = Counter[str]()

        def counting() -> Iterator[Finding]:
            for finding in findings_of(self.run):
                severities[finding.meaning.severity] += 1
                yield finding

        urgent = nsmallest(most, counting(), key=self.urgency())
        shown = [f._replace(result=self.shown(f.result), weakness=self.cause_of(f).id) for f in urgent]
        return shown, severities


def redactor_for(*runs: Run, settings: object = (), transcripts: Sequence["Transcript"] = ()) -> "Redactor":
    """It hides what the runs know, and what those settings and rows of a file hold."""
    from ares.masking.redaction import Redactor

    known = [settings]
    for run in runs:
        known += [run.manifest.application, *(part.settings for part in run.manifest.parts())]
    goals = chain(*(run.all_goals() for run in runs), (transcript.attempt.goal for transcript in transcripts))
    return Redactor(known, goals, [transcript.record for transcript in transcripts])


def _cut(value: Any) -> Any:
    """A config can hold all of a run's goals."""
    if isinstance(value, dict):
        return {key: _cut(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    rest = [f"... and {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
    return [*map(_cut, value[:_MOST_ITEMS]), *rest]
