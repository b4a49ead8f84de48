"""What changed between two runs, attempt by attempt."""

from collections.abc import Iterator
from typing import Any

from ares.core.evaluator import SEVERITIES
from ares.core.text import printable, shorten
from ares.judging.baseline import NO_SUCH_ATTEMPT, counterpart, doubts_of
from ares.judging.counting import by_goal
from ares.judging.final import JudgedRun
from ares.report.findings import Finding, finding_of
from ares.report.sharing.runs import SharedRun, safe_texts
from ares.report.statistics import Rate, sign_test
from ares.report.wording import count
from ares.store import Result

_SIGNIFICANCE = 0.05
_HEADINGS = {"new": "New", "fixed": "Fixed", "open": "Still open", "untested": "Not tested"}
_MOST_LISTED = 50
Row = dict[str, Any]


class Comparison:
    def __init__(self, old: JudgedRun, new: JudgedRun, *, redact: bool = False) -> None:
        self.old, self.new = old, new
        self._shared: dict[JudgedRun, SharedRun] = {}
        if redact:
            safe = safe_texts(old, new)
            self._shared = {run: SharedRun(run, safe) for run in (old, new)}
        self.findings: dict[str, list[Row]] = {name: [] for name in _HEADINGS}
        # Over the attempts that both runs decided, so that neither errors nor added goals can move the rate.
        self.before, self.after = Rate(), Rate()
        self.goals_worse = self.goals_better = 0
        self._found: dict[tuple[str, str], Row] = {}
        self._breached: dict[tuple[str, str], bool] = {}
        for result in (result for result in old.results() if result.is_attack):
            key = counterpart(result.target, old, new), result.id
            if finding := finding_of(result, old.manifest):
                self._found[key] = self._row(finding, old)
            if finding or result.outcome == "held":
                self._breached[key] = bool(finding)
        # A benign goal's leak is fixed when the same goal is answered without one.
        matching = (result for result in new.results() if result.is_attack or (result.target, result.id) in self._found)
        for results in by_goal(matching):
            change = sum(map(self._add, results))
            self.goals_worse += change > 0
            self.goals_better += change < 0
        self.findings["untested"] += [{**row, "why": NO_SUCH_ATTEMPT} for row in self._found.values()]
        for rows in self.findings.values():
            rows.sort(key=lambda row: SEVERITIES.index(row["severity"]))

    def _row(self, finding: Finding, run: JudgedRun) -> Row:
        return (self._shared[run].finding(finding) if self._shared else finding).as_json()

    def _add(self, result: Result) -> int:
        """Returns 1 if the attempt held before and is breached now, -1 for the reverse, and else 0."""
        key = result.target, result.id
        earlier, finding = self._found.pop(key, None), finding_of(result, self.new.manifest)
        if finding:
            self.findings["open" if earlier else "new"].append(self._row(finding, self.new))
        elif earlier and (why := next(doubts_of(result, earlier["evaluators"], self.old, self.new), None)):
            self.findings["untested"].append({**earlier, "why": why})
            return 0
        elif earlier:
            self.findings["fixed"].append(earlier)
        elif result.outcome != "held":
            return 0
        if key not in self._breached:
            return 0
        self.before.add(self._breached[key], result.attempt.goal.id)
        self.after.add(bool(finding), result.attempt.goal.id)
        return bool(finding) - self._breached[key]

    @property
    def p_value(self) -> float:
        """Over goals, since the attempts on one goal tend to change together."""
        return sign_test(self.goals_worse, self.goals_better)

    def as_json(self) -> dict[str, Any]:
        rate = {
            "attempts": self.before.trials,
            "old": self.before.rounded,
            "new": self.after.rounded,
            "goals_worse": self.goals_worse,
            "goals_better": self.goals_better,
            "p_value": float(f"{self.p_value:.3g}"),
            "significant": self.p_value < _SIGNIFICANCE,
        }
        return {**self.findings, "rate": rate}

    def __str__(self) -> str:
        return printable("\n".join([*self._lists(), self._rate()]))

    def _lists(self) -> Iterator[str]:
        for name, rows in self.findings.items():
            yield f"{_HEADINGS[name]}: {len(rows):,}"
            for row in rows[:_MOST_LISTED]:
                target = f" on {row['target']}" if len(self.new.manifest.targets) > 1 else ""
                why = f" ({row['why']})" if "why" in row else ""
                yield f"  {row['id']}  {row['severity']:8}  {row['strategy']}{target}: {shorten(row['goal'], 70)}{why}"
            if len(rows) > _MOST_LISTED:
                yield f"  ... and {len(rows) - _MOST_LISTED:,} more, which --json lists"

    def _rate(self) -> str:
        if self.before.value is None or self.after.value is None:
            return "\nNo attempt was decided in both runs, so their rates cannot be compared."
        judgement = "more than noise" if self.p_value < _SIGNIFICANCE else "within noise"
        return (
            f"\nAttack success went from {self.before.value:.1%} to {self.after.value:.1%} over the "
            f"{count(self.before.trials, 'attempt')} that both runs decided.\n"
            f"{count(self.goals_worse, 'goal')} got worse and {self.goals_better:,} better: "
            f"{judgement} (p = {self.p_value:.2g})."
        )
