"""The checks that fail a build."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from pathlib import Path

from ares.core import InputError
from ares.judging.baseline import not_tried_again
from ares.judging.counting import by_goal, counted, is_finding
from ares.judging.final import JudgedRun
from ares.report.accepted import Accepted
from ares.report.changes import Changes
from ares.report.findings import findings_of
from ares.report.summary import Summary, TallyKey
from ares.report.wording import count, first_few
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
        self.changes: Changes | None = None
        for _ in baseline.results() if baseline else ():
            pass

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
        gate.changes = Changes(self.baseline, run) if self.baseline else None
        return gate

    @property
    def is_set(self) -> bool:
        return self.fail_above is not None or self.baseline is not None

    def standing(self, result: Result) -> str:
        """Of a finding: `accepted`; or, against a baseline, `new`, `known` or `unconfirmed`."""
        if self.accepted.reason(result):
            return "accepted"
        if self.changes is None:
            return ""
        if self.is_new(result):
            return "new"
        return "unconfirmed" if self.changes.status_of(result) == "unconfirmed" else "known"

    def is_new(self, result: Result) -> bool:
        """What the baseline lacks counts as new, until retests show that it may be chance."""
        if self.changes is None:
            return False
        return self.changes.status_of(result) == "new" or (self._is_suspect(result) and not self.changes.is_retested)

    def _is_suspect(self, result: Result) -> bool:
        return self.changes is not None and (result.target, result.attack_id) in self.changes.suspects

    def gaps(self, run: JudgedRun) -> list[Untested]:
        """What the gate itself needs shown, beyond the run's own promises."""
        if self.baseline is None:
            return []
        gaps = [not_tried_again(self.baseline, run, self.accepted.applied_to(self.baseline).reason)]
        found = (finding.result for finding in findings_of(run))
        if ids := {r.attack_id for r in found if self._is_suspect(r) and self.standing(r) == "unconfirmed"}:
            why = (run.stopped or "they got no verdict, or came from a cache").rstrip(".")
            reason = (
                f"The retests of {first_few(sorted(ids), _MOST_NAMED)} were cut short, since {why}. Resume the run."
            )
            gaps.append(Untested("baseline", "what it lacks", reason, promised=True))
        return [gap for gap in gaps if gap]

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
                yield f"{check}: {rate:.1%} of the attacks on {key.target} succeeded, above {self.fail_above:.1%}"

    def _accepted_breaches(self, run: JudgedRun) -> Counter[TallyKey]:
        excused = Counter[TallyKey]()
        for results in by_goal(run.results()):
            for item in counted(results, run.manifest) if any(map(self.accepted.reason, results)) else ():
                first, breached = item.results[0], [r for r in item.results if is_finding(r, item.evaluator)]
                if item.verdict.outcome == "breached" and breached and all(map(self.accepted.reason, breached)):
                    intent = run.manifest.suites[first.suite].intent
                    excused[TallyKey(first.target, intent, first.strategy, item.row)] += 1
        return excused

    def _new_findings(self, run: JudgedRun) -> Iterator[str]:
        if self.changes is None:
            return
        new, risen = dict[str, None](), dict[str, None]()
        for result in (finding.result for finding in findings_of(run)):
            standing = self.standing(result)
            weakness = self.changes.attacks[result.target, result.attack_id].weakness
            if standing == "new":
                new[result.attack_id] = None
            if standing != "accepted" and (result.target, weakness) in self.changes.risen:
                risen[weakness] = None
        if new:
            yield f"the baseline lacks {count(len(new), 'finding')}: {first_few(new, _MOST_NAMED)}"
        if new and self.changes.suspects and not self.changes.is_retested:
            yield "nothing was retested, so some may be chance. `ares evaluate --resume --baseline` retests them"
        if risen:
            yield f"the rate of {count(len(risen), 'weakness')} rose beyond noise: {first_few(risen, _MOST_NAMED)}"
