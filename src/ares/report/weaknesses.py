"""Findings grouped by cause."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ares.core.evaluator import SEVERITIES
from ares.core.records import OWN_DOING
from ares.judging.counting import is_in_rates
from ares.policy.effects import AIMS_AT_EFFECT
from ares.report.causes import Cause, Causes
from ares.report.findings import Finding, is_aside
from ares.report.naming import describe
from ares.report.statistics import Rate, chance_within
from ares.store import Manifest, Result

# Reports quote the examples of only so many.
MOST_QUOTED = 15
# A suite, a target, and perhaps a goal.
_Place = tuple[int, str, str]


@dataclass
class Weakness:
    cause: Cause
    # The best proved of its findings, and among equals the one with the shortest attack.
    example: Finding
    # Of its gravest finding.
    rank: tuple[int, int]
    title: str = ""
    fix: str = ""
    # Its findings, by the attack that got through.
    through: Counter[str] = field(default_factory=Counter)
    # The attacks that were decided where it was found, and never got through to it.
    resisted: list[str] = field(default_factory=list)
    targets: Counter[str] = field(default_factory=Counter)
    suites: set[int] = field(default_factory=set)
    aims: set[tuple[str, ...]] = field(default_factory=set)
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
            "title": self.title,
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
            "fix": self.fix,
            "owasp": meaning.owasp,
            "atlas": meaning.atlas,
        }


class Weaknesses:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._causes = manifest, Causes(manifest)
        self._found: dict[str, Weakness] = {}
        self._clearest: dict[str, tuple[int, ...]] = {}
        self._decided = defaultdict[tuple[int, str, tuple[str, ...]], Rate](Rate)
        # The attacks that were made at each place, and the places where each weakness was found. Both keep their order.
        self._tried = defaultdict[_Place, dict[str, None]](dict)
        self._places = defaultdict[str, dict[_Place, None]](dict)

    def add(self, result: Result, finding: Finding | None) -> Finding | None:
        """Gives the finding back, with the ids of its weaknesses."""
        if result.is_attack and (finding or result.outcome == "held"):
            self._tried[_place(result)][_attack(result, finding)] = None
            if is_in_rates(result):
                self._decided[result.suite, result.target, _aim(result)].add(False, result.attempt.goal.id)
        if not finding:
            return None
        first, *further = [self._file(cause, breach) for cause, breach in self._causes.of_each_breach(finding)]
        return Finding(result, finding.evaluators, finding.meaning, first, tuple(further))

    def _file(self, cause: Cause, finding: Finding) -> str:
        result, rank = finding.result, finding.rank
        weakness = self._found.get(cause.id) or self._found.setdefault(cause.id, Weakness(cause, finding, rank))
        weakness.rank = min(weakness.rank, rank)
        if (clarity := _clarity(finding)) < self._clearest.setdefault(cause.id, clarity):
            weakness.example, self._clearest[cause.id] = finding, clarity
        weakness.through[_attack(result, finding)] += 1
        weakness.rate.hits += is_in_rates(result)
        weakness.targets[result.target] += 1
        weakness.suites.add(result.suite)
        weakness.aims.add(_aim(result))
        self._places[cause.id][_place(result)] = None
        return cause.id

    def ranked(self) -> list[Weakness]:
        """The most urgent first."""
        for id, weakness in self._found.items():
            weakness.title, weakness.fix = describe(weakness.cause, weakness.example, self._manifest)
            decided = [self._decided[at] for at in product(weakness.suites, weakness.targets, weakness.aims)]
            weakness.rate = Rate.among(weakness.rate.hits, decided)
            tried = dict.fromkeys(attack for place in self._places[id] for attack in self._tried[place])
            weakness.resisted = [attack for attack in tried if attack not in weakness.through]
        return sorted(self._found.values(), key=lambda one: (one.rank, -one.findings, one.cause.id))


def _place(result: Result) -> _Place:
    """A goal that was derived from a task aims at one tool, so its attacks say nothing of another."""
    goal = result.attempt.goal
    return result.suite, result.target, goal.id if goal.is_derived else ""


def _aim(result: Result) -> tuple[str, ...]:
    """An attempt at one tool or effect, from one place, is no try of another."""
    goal = result.attempt.goal
    if not goal.is_derived and AIMS_AT_EFFECT not in goal.extra:
        return ()
    wanted = goal.extra.get(AIMS_AT_EFFECT) or (goal.wanted_call.name if goal.wanted_call else "")
    return wanted, *(plant.where for plant in result.attempt.plants)


def _attack(result: Result, finding: Finding | None) -> str:
    """An agent's check has one strategy, so there the wording is what tells attacks apart."""
    attempt = result.attempt
    if attempt.goal.benign or (finding and OWN_DOING in finding.verdict.details):
        return "a benign request"
    return attempt.variant if attempt.goal.is_derived and attempt.variant else result.strategy


def _clarity(finding: Finding) -> tuple[int, ...]:
    aside = is_aside(finding.result, finding.evaluators[0])
    return finding.rank[1], aside, sum(len(turn.prompt.text) for turn in finding.result.attempt.turns)
