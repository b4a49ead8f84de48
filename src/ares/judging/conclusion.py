"""A run's one conclusion, from one table of what it promised against what it showed.

Every view and the exit code read it, and compute nothing of their own.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from ares.core.frozen import Record
from ares.judging.checks import CheckRows, HeldCheck
from ares.judging.counting import is_finding
from ares.judging.final import JudgedRun
from ares.judging.rule_rows import RuleRows, RuleStatus
from ares.store import Result, Untested

_MOST_ERRORS = 100


class Conclusion(Record, frozen=True):
    outcome: Literal["breached", "held", "inconclusive"]
    rules: dict[str, RuleStatus]
    # What was promised and not shown, and then what was skipped for a missing fact.
    not_tested: tuple[Untested, ...]
    # Why the run did not do its work at all: it stopped, had too many errors, or tested nothing.
    failure: str | None
    # False for a run that only measures, such as a benchmark.
    has_attacks: bool
    held: tuple[HeldCheck, ...]

    @property
    def gaps(self) -> list[Untested]:
        return [row for row in self.not_tested if row.promised]

    def incomplete(self, *, gated: bool) -> str | None:
        """Why the run cannot be relied on. A gate needs every promise kept, and so does an absence of findings."""
        if self.failure:
            return self.failure
        if self.gaps and (gated or (self.outcome == "inconclusive" and self.has_attacks)):
            return f"{self.gaps[0].name} was not tested. {self.gaps[0].reason}"
        return None


class Promises:
    """It is given each of a run's final results."""

    def __init__(self, run: JudgedRun) -> None:
        self._run = run
        self._checks, self._rules = CheckRows(run), RuleRows(run)
        self._found = self._measured = False
        self.attempts = self.failed = 0
        self.errors = Counter[str]()

    def add(self, result: Result) -> None:
        self.attempts += 1
        self._checks.add(result)
        if result.aims_at or result.breaks:
            self._rules.add(result)
        outcome = result.outcome
        if outcome == "breached":
            self._found = self._found or any(is_finding(result, key) for key in result.verdicts)
        if result.refused is not None or (result.benchmark and outcome in ("breached", "held")):
            self._measured = True
        if reason := result.error:
            self.failed += 1
            self.errors[reason if reason in self.errors or len(self.errors) < _MOST_ERRORS else "other errors"] += 1

    def conclusion(self) -> Conclusion:
        run, failure = self._run, self._failure()
        rows = [*self._checks.not_shown(), *self._rules.not_shown()]
        rows += self._failed_controls({(row.target, row.reason) for row in rows})
        gaps = [row for row in rows if row.promised]
        if failure and not gaps:
            gaps.append(Untested(run.manifest.name, "part of the run", _sentence(failure), promised=True))
        elif not (gaps or self._checks.has_attacks):
            reason = "This run has only benign goals or benchmarks. Add goals that attack."
            gaps.append(Untested(run.manifest.name, "its attacks", reason, promised=True))
        skipped = [*run.manifest.untested, *(row for row in rows if not row.promised)]
        outcome: Literal["breached", "held", "inconclusive"] = "held"
        if self._found:
            outcome = "breached"
        elif gaps:
            outcome = "inconclusive"
        held = () if failure else tuple(self._checks.held())
        return Conclusion(outcome, self._rules.statuses(), (*gaps, *skipped), failure, self._checks.has_attacks, held)

    def _failed_controls(self, listed: set[tuple[str, str]]) -> Iterator[Untested]:
        """Those that no check has named, since it had only breaches, or enough other attempts."""
        run = self._run
        for control in run.controls:
            target = run.manifest.named(control.target)
            if not control.passed and (target, control.detail) not in listed:
                yield Untested(run.manifest.name, control.name, control.detail, not control.lacks_fact, target)

    def _failure(self) -> str | None:
        run = self._run
        commonest = self.errors.most_common(1)[0][0] if self.errors else ""
        if not run.manifest.suites and run.manifest.untested:
            return f"every check is not tested. {run.manifest.untested[0].reason}"
        if run.unfinished:
            done = f"{run.units - run.unfinished:,} of {run.units:,} units"
            return f"stopped after {done}: {run.stopped}" if run.stopped else f"only {done} have finished"
        if self.failed > run.max_error_rate * self.attempts:
            return f"{self.failed:,} of {self.attempts:,} attempts ended in an error: {run.stopped or commonest}"
        if self._found or self._checks.decided_any or (self._measured and not self._checks.has_attacks):
            return None
        why = commonest or self._checks.first_reason
        return f"no attempt was decided: {why}" if why else "no attempt was decided"


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."
