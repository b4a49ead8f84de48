"""What the page shows of a baseline: the changes, the weaknesses that are gone, and its own try of each attack."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ares.judging.baseline import counterpart
from ares.judging.final import JudgedRun
from ares.report.chance import Key
from ares.report.compare import Comparison
from ares.report.dashboard.attempts import label_of
from ares.report.dashboard.conversation import conversation
from ares.report.dashboard.page import Json
from ares.report.findings import Finding
from ares.report.summary import Summary
from ares.report.view import View
from ares.store import Result

_MOST_LISTED = 500


class Baseline:
    def __init__(self, view: View, run: JudgedRun, shown: Iterable[Result]) -> None:
        """It keeps its own tries only of the attacks that the page shows."""
        self._view, self._run = view, run
        self._comparison = Comparison(run, view.full, view.gate.changes, redact=view.redact)
        self._shared = self._comparison.shared_old
        self._tries: dict[Key, Result | None] = {(result.target, result.attack_id): None for result in shown}
        full = Summary(run, each=self._note)
        self.summary = self._shared.summary(full) if self._shared else full
        self.changes = self._comparison.changes

    def _note(self, result: Result, finding: Finding | None) -> None:
        key = counterpart(result.target, self._run, self._view.full), result.attack_id
        if key in self._tries and (finding or not self._tries[key]):
            self._tries[key] = result

    def try_of(self, result: Result) -> Json | None:
        """Of several repeats, one that got through."""
        if not (old := self._tries.get((result.target, result.attack_id))):
            return None
        shown = self._shared.result(old) if self._shared else old
        return {"outcome": label_of(shown), **conversation(shown.attempt, shown.verdicts)}

    def as_json(self) -> Json:
        findings = self._comparison.findings
        return {
            "folder": self._view.path(self._run.folder, ""),
            "started": self._run.manifest.started,
            "counts": self._view.since_baseline,
            "gone": list(islice(self._gone(), _MOST_LISTED)),
            "lists": {
                status: {"count": len(findings[status]), "rows": findings[status][:_MOST_LISTED]}
                for status in ("fixed", "unconfirmed", "untested")
            },
        }

    def _gone(self) -> Iterator[Json]:
        """Its weaknesses that the run lacks."""
        changes, found = self.changes.of_weaknesses(), {one.cause.id for one in self._view.summary.weaknesses}
        for old in self.summary.weaknesses:
            if old.cause.id not in found:
                change = changes[old.cause.id]
                yield {"title": old.title, "severity": old.severity, "findings": old.findings, "change": change}
