"""What changed between two runs, attempt by attempt."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from ares.core.evaluator import SEVERITIES
from ares.core.text import printable, shorten
from ares.judging.final import JudgedRun
from ares.report.chance import Attack
from ares.report.changes import Changes
from ares.report.sharing.runs import SharedRun, safe_texts
from ares.report.statistics import Rate, Tries, sign_test
from ares.report.wording import count

_SIGNIFICANCE = 0.05
_HEADINGS = {
    "new": "New",
    "fixed": "Fixed",
    "open": "Still open",
    "unconfirmed": "Unconfirmed",
    "untested": "Not tested",
}
_MOST_LISTED = 50
Row = dict[str, Any]


def _row(attack: Attack, finding: Row, doubt: str) -> Row:
    if attack.status == "untested":
        return {**finding, "why": doubt}
    row = {**finding, "before": _worked(attack.old), "now": _worked(attack.now)}
    if attack.status == "unconfirmed":
        row["why"] = f"it worked in {row['before']} tries before, and in {row['now']} now, which may be chance"
    return row


def _worked(tries: Tries) -> str:
    return f"{tries.hits:,} of {tries.total:,}"


class Comparison:
    def __init__(self, old: JudgedRun, new: JudgedRun, changes: Changes | None = None, *, redact: bool = False) -> None:
        self.old, self.new = old, new
        self.changes = changes = changes or Changes(old, new)
        self.is_retested = changes.is_retested
        self.findings: dict[str, list[Row]] = {name: [] for name in _HEADINGS}
        safe = safe_texts(old, new) if redact else None
        # By whether a finding is the new run's.
        shared = {False: SharedRun(old, safe), True: SharedRun(new, safe)} if safe else {}
        self.shared_old = shared.get(False)
        for attack in changes.attacks.values():
            if (finding := attack.finding) and attack.status:
                shown = shared[attack.is_found_now].finding(finding) if shared else finding
                doubt = safe.reason(attack.doubt) if safe else attack.doubt
                self.findings[attack.status].append(_row(attack, shown.as_json(), doubt))
        for rows in self.findings.values():
            rows.sort(key=lambda row: SEVERITIES.index(row["severity"]))
        # Over the attacks that both runs decided, so that neither errors nor added goals can move the rate.
        self.before, self.after, change = Rate(), Rate(), defaultdict[str, float](float)
        paired = (attack for attack in changes.attacks.values() if attack.old.total and attack.new.total)
        for attack in sorted(paired, key=attrgetter("goal")):
            self.before.add_all(attack.old, attack.goal)
            self.after.add_all(attack.new, attack.goal)
            change[attack.goal] += attack.new.hits / attack.new.total - attack.old.hits / attack.old.total
        self.goals_worse = sum(round(by, 9) > 0 for by in change.values())
        self.goals_better = sum(round(by, 9) < 0 for by in change.values())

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
        if self.findings["unconfirmed"] and not self.is_retested:
            yield "To settle those, have `ares evaluate --baseline` retest them."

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
