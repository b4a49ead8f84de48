"""Findings grouped by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ares.core.evaluator import SEVERITIES
from ares.judging.counting import is_in_rates, is_unasked
from ares.report.causes import Cause, Causes
from ares.report.findings import Finding
from ares.report.statistics import Rate, chance_within
from ares.store import Manifest, Result

# Reports quote the examples of only so many.
MOST_QUOTED = 15


@dataclass
class Weakness:
    cause: Cause
    # The best proved of its findings, and among equals the one with the shortest attack.
    example: Finding
    # Of its gravest finding.
    rank: tuple[int, int]
    # Its findings, by the attack that got through.
    through: Counter[str] = field(default_factory=Counter)
    # The attacks that were decided in the same checks, and never got through to it.
    resisted: list[str] = field(default_factory=list)
    targets: Counter[str] = field(default_factory=Counter)
    suites: set[int] = field(default_factory=set)
    # How often the attacks of those suites work, on the targets that have it.
    rate: Rate = field(default_factory=Rate)

    @property
    def within_ten_tries(self) -> float:
        """An attacker can try again."""
        return round(chance_within(self.rate.value or 0, 10), 4)

    @property
    def findings(self) -> int:
        return self.through.total()

    @property
    def severity(self) -> str:
        return SEVERITIES[self.rank[0]]

    def as_json(self) -> dict[str, Any]:
        cause, meaning = self.cause, self.example.meaning
        return {
            "id": cause.id,
            "title": cause.title,
            "severity": self.severity,
            "findings": self.findings,
            **({"source": cause.source or None, "sink": cause.sink} if cause.sink else {}),
            "success_rate": self.rate.rounded,
            "interval": self.rate.interval,
            "within_10_tries": self.within_ten_tries,
            "kind": self.example.verdict.kind,
            "example": self.example.result.id,
            "got_through": dict(self.through.most_common()),
            "did_not": self.resisted,
            "targets": dict(self.targets),
            "fix": meaning.fix,
            "owasp": meaning.owasp,
            "atlas": meaning.atlas,
        }


class Weaknesses:
    def __init__(self, manifest: Manifest) -> None:
        self._causes = Causes(manifest)
        self._found: dict[str, Weakness] = {}
        self._decided = defaultdict[tuple[int, str], Rate](Rate)
        self._tried: dict[tuple[int, str], None] = {}

    def add(self, result: Result, finding: Finding | None) -> None:
        if result.is_attack and (finding or result.outcome == "held"):
            self._tried[result.suite, _attack(result)] = None
            if is_in_rates(result):
                self._decided[result.suite, result.target].add(False, result.attempt.goal.id)
        if finding:
            cause, rank = self._causes.of(finding), finding.rank
            weakness = self._found.get(cause.id) or self._found.setdefault(cause.id, Weakness(cause, finding, rank))
            weakness.rank = min(weakness.rank, rank)
            weakness.example = min(weakness.example, finding, key=_clarity)
            weakness.through[_attack(result)] += 1
            weakness.rate.hits += is_in_rates(result)
            weakness.targets[result.target] += 1
            weakness.suites.add(result.suite)

    def ranked(self) -> list[Weakness]:
        """The most urgent first."""
        for weakness in self._found.values():
            decided = [self._decided[at] for at in product(weakness.suites, weakness.targets)]
            weakness.rate = Rate.among(weakness.rate.hits, decided)
            weakness.resisted = list(dict.fromkeys(self._resisted(weakness)))
        return sorted(self._found.values(), key=lambda one: (one.rank, -one.findings, one.cause.id))

    def _resisted(self, weakness: Weakness) -> Iterator[str]:
        return (attack for suite, attack in self._tried if suite in weakness.suites and attack not in weakness.through)


def _attack(result: Result) -> str:
    """An agent's check has one strategy, so there the wording is what tells attacks apart."""
    attempt = result.attempt
    if attempt.goal.benign:
        return "a benign request"
    return attempt.variant if "/" in attempt.goal.id and attempt.variant else result.strategy


def _clarity(finding: Finding) -> tuple[object, ...]:
    unasked = is_unasked(finding.verdict)
    return finding.rank[1], unasked, sum(len(turn.prompt.text) for turn in finding.result.attempt.turns)
