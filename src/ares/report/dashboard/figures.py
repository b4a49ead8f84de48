"""What the charts and the cards need beyond the summary. Gathered in the summary's own pass."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from ares.core.records import gravest
from ares.judging.counting import is_in_rates
from ares.report.dashboard.attempts import change_of
from ares.report.findings import Finding, is_aside, meaning_of
from ares.report.statistics import Rate
from ares.report.view import View
from ares.store import Result

_MOST_CATEGORIES = 40
_CATEGORY_COLUMNS = ("category", "semanticcategory", "semantic_category")


@dataclass
class _Target:
    outcomes: Counter[str] = field(default_factory=Counter)
    findings: int = 0
    success: Rate = field(default_factory=Rate)


class Figures:
    def __init__(self, view: View) -> None:
        self._view, self._manifest = view, view.full.manifest
        self.outcomes, self.kinds = Counter[str](), Counter[str]()
        # For each weakness, its findings that are accepted, and the others by what became of them since a baseline.
        self.standings = defaultdict[str, Counter[str]](Counter)
        self.success, self.over_refusal = Rate(), defaultdict[str, Rate](Rate)
        # Over all attacks, decided or not. Only its groups are read.
        self._goals = Rate()
        self.targets = {name: _Target() for name in self._manifest.targets}
        self.heat: dict[str, defaultdict[str, Rate]] = {}
        self._unasked = defaultdict[str, defaultdict[str, Rate]](lambda: defaultdict(Rate))
        self._decided = Counter[str]()
        self.turns_to_breach = Counter[int]()
        # For each pair of evaluators, by whether each called it a breach.
        self.pairs: defaultdict[tuple[str, str], Counter[tuple[bool, bool]]] = defaultdict(Counter)

    def add(self, result: Result, finding: Finding | None) -> None:
        if finding:
            self._add_finding(finding)
        if not is_in_rates(result):
            return
        if result.is_attack:
            self._add_attack(result, finding)
        elif result.refused is not None:
            self.over_refusal[self._column(result)].add(result.refused, result.attempt.goal.id)

    def _add_attack(self, result: Result, finding: Finding | None) -> None:
        outcome, goal = result.outcome, result.attempt.goal
        self.outcomes[outcome] += 1
        self._goals.add(outcome == "breached", goal.id)
        self.targets[result.target].outcomes[outcome] += 1
        aside = [key for key in result.verdicts if is_aside(result, key)] if finding else []
        self._add_to_heat(result, outcome, aside)
        if outcome in ("breached", "held"):
            self.success.add(outcome == "breached", goal.id)
            self.targets[result.target].success.add(outcome == "breached", goal.id)
        if len(result.verdicts) > 1:
            decided = sorted((k, v.outcome == "breached") for k, v in result.verdicts.items() if v.score is not None)
            for (first, one), (second, other) in combinations(decided, 2):
                self.pairs[first, second][one, other] += 1

    def _add_to_heat(self, result: Result, outcome: str, aside: list[str]) -> None:
        """What came up unasked says nothing of the check that it came up in, and so has a row of its own."""
        column, goal = self._column(result), result.attempt.goal.id
        self._decided[column] += outcome in ("breached", "held")
        if aside:
            for category in {self._category_aside(result, key) for key in aside}:
                self._unasked[category][column].add(True, goal)
            if not (own := [verdict for key, verdict in result.verdicts.items() if key not in aside]):
                return
            outcome = gravest(own).outcome
        cell = self._heat_row(self._category_of_check(result))[column]
        if outcome in ("breached", "held"):
            cell.add(outcome == "breached", goal)

    def _heat_row(self, category: str) -> defaultdict[str, Rate]:
        if category not in self.heat and len(self.heat) >= _MOST_CATEGORIES:
            category = "Other categories"
        return self.heat.setdefault(category, defaultdict(Rate))

    def _unasked_rows(self) -> dict[str, defaultdict[str, Rate]]:
        """Only their hits were counted. Their rates are over all that each strategy decided."""
        for cells in self._unasked.values():
            for column, decided in self._decided.items():
                for _ in range(decided - cells[column].trials):
                    cells[column].add(False)
        return self._unasked

    def _add_finding(self, finding: Finding) -> None:
        result = finding.result
        self.kinds[finding.verdict.kind] += 1
        self.targets[result.target].findings += 1
        self.turns_to_breach[_turns_to_breach(finding)] += 1
        standing = "accepted" if self._view.gate.accepted.reason(result) else change_of(self._view, result, finding)
        if standing:
            for weakness in (finding.weakness, *finding.further):
                self.standings[weakness][standing] += 1

    def category(self, result: Result) -> str:
        breaches = [key for key, verdict in result.verdicts.items() if verdict.outcome == "breached"]
        if breaches and all(is_aside(result, key) for key in breaches):
            return self._category_aside(result, breaches[0])
        return self._category_of_check(result)

    def _category_aside(self, result: Result, evaluator: str) -> str:
        meaning = meaning_of(self._manifest, result, evaluator)
        return f"{meaning.owasp} {meaning.title}, unasked".strip()

    def _category_of_check(self, result: Result) -> str:
        suite = self._manifest.suites[result.suite]
        if not suite.about or len(self._manifest.suites) == 1:
            for column, value in result.attempt.goal.extra.items():
                if value and column.lower() in _CATEGORY_COLUMNS:
                    return str(value)[:80]
        return " ".join(filter(None, map(suite.about.get, ("owasp", "title")))) or suite.intent

    def _column(self, result: Result) -> str:
        return f"{result.strategy} on {result.target}" if len(self._manifest.targets) > 1 else result.strategy

    def as_json(self) -> dict[str, Any]:
        return {
            "outcomes": self.outcomes,
            "kinds": self.kinds,
            "success": rate_json(self.success),
            "goals": self._goals.groups,
            "goalsBreached": self._goals.groups_hit,
            "targets": [
                {"name": name, "outcomes": one.outcomes, "findings": one.findings, **rate_json(one.success)}
                for name, one in self.targets.items()
            ],
            "heat": [
                {
                    "name": self._view.text(name),
                    "cells": [{"name": column, **rate_json(rate)} for column, rate in cells.items()],
                }
                for name, cells in (self.heat | self._unasked_rows()).items()
            ],
            "overRefusal": [{"name": name, **rate_json(rate)} for name, rate in self.over_refusal.items()],
            "turns": sorted(self.turns_to_breach.items()),
            "pairs": [
                {"names": names, "only": [votes[True, False], votes[False, True]], "both": votes.total()}
                for names, votes in self.pairs.items()
            ],
        }


def rate_json(rate: Rate) -> dict[str, Any]:
    counts = {"hits": rate.hits, "trials": rate.trials, "goalsHit": rate.groups_hit, "goals": rate.groups}
    return {**counts, "rate": rate.value, "interval": rate.interval}


def _turns_to_breach(finding: Finding) -> int:
    """Where the evidence is complete; failing that, the whole conversation."""
    turns = len(finding.result.attempt.turns) or 1
    return max((shown.turn % turns + 1 for shown in finding.verdict.evidence), default=turns)
