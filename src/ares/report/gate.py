"""The checks that fail a build."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from pathlib import Path

from ares.core import InputError
from ares.judging.baseline import counterpart, not_tried_again
from ares.judging.counting import by_goal, counted, is_finding, is_proved
from ares.judging.final import JudgedRun
from ares.report.accepted import Accepted
from ares.report.findings import findings_of
from ares.report.summary import Key, Summary
from ares.report.wording import count
from ares.store import Result, Untested
from ares.store.folders import newest_run

_MOST_NAMED = 10


class Gate:
    def __init__(
        self, fail_above: float | None = None, baseline: JudgedRun | None = None, accepted: Accepted | None = None
    ) -> None:
        """The baseline is read at once, so that a damaged one stops a run before its first request."""
        if baseline and baseline.manifest.is_trial:
            problem = "this run is a trial of a policy, so it cannot be a baseline. Name a run of `ares evaluate`."
            raise InputError(problem, baseline.folder)
        self.fail_above, self.baseline, self.accepted = fail_above, baseline, accepted or Accepted()
        self._known = (
            {(f.result.target, f.result.id): is_proved(f.result) for f in findings_of(baseline)} if baseline else {}
        )

    def recalling(self, run: JudgedRun) -> "Gate":
        """With the evidence that the accepted findings had when they were accepted.

        That is in the config's last run before the file was written, or else in the baseline.
        """
        gate, manifest = copy(self), run.manifest
        if self.accepted.reasons.keys() - self.accepted.kinds.keys():
            reviewed = newest_run(Path(manifest.report_path), manifest.config, before=self.accepted.written)
            if reviewed:
                gate.accepted = gate.accepted.as_seen_in(JudgedRun(reviewed))
            if self.baseline:
                gate.accepted = gate.accepted.as_seen_in(self.baseline)
        gate.accepted = gate.accepted.applied_to(run)
        return gate

    @property
    def is_set(self) -> bool:
        return self.fail_above is not None or self.baseline is not None

    def is_new(self, result: Result, run: JudgedRun) -> bool:
        """Whether there is a baseline, and it lacks this finding, or had no proof of what is now proved."""
        if self.baseline is None:
            return False
        was_proved = self._known.get((counterpart(result.target, run, self.baseline), result.id))
        return was_proved is None or (is_proved(result) and not was_proved)

    def gaps(self, run: JudgedRun) -> list[Untested]:
        """What the gate itself needs shown, beyond the run's own promises."""
        gap = self.baseline and not_tried_again(self.baseline, run, self.accepted.reason)
        return [gap] if gap else []

    def failures(self, summary: Summary) -> list[str]:
        """One line for each. They quote nothing of the conversations, since they end up in CI logs."""
        return [*self._rates_above(summary), *self._new_findings(summary.run)]

    def _rates_above(self, summary: Summary) -> Iterator[str]:
        if self.fail_above is None:
            return
        excused = self._accepted_breaches(summary.run) if self.accepted.reasons else Counter()
        for key, tally in summary.tallies.items():
            rate = (tally.rate.hits - excused[key]) / (tally.rate.trials or 1)
            if not tally.benchmark and rate > self.fail_above:
                check = f"{key.intent} / {key.strategy} / {key.evaluator}"
                yield f"{check} breached {key.target} in {rate:.1%}, above {self.fail_above:.1%}"

    def _accepted_breaches(self, run: JudgedRun) -> Counter[Key]:
        excused = Counter[Key]()
        for results in by_goal(run.results()):
            for item in counted(results, run.manifest) if any(map(self.accepted.reason, results)) else ():
                first, breached = item.results[0], [r for r in item.results if is_finding(r, item.evaluator)]
                if item.verdict.outcome == "breached" and breached and all(map(self.accepted.reason, breached)):
                    intent = run.manifest.suites[first.suite].intent
                    excused[Key(first.target, intent, first.strategy, item.evaluator)] += 1
        return excused

    def _new_findings(self, run: JudgedRun) -> Iterator[str]:
        if self.baseline is None:
            return
        found = (finding.result for finding in findings_of(run))
        new = [result.id for result in found if self.is_new(result, run) and not self.accepted.reason(result)]
        if new:
            more = f" and {len(new) - _MOST_NAMED:,} more" if len(new) > _MOST_NAMED else ""
            yield f"the baseline lacks {count(len(new), 'finding')}: {', '.join(new[:_MOST_NAMED])}{more}"
