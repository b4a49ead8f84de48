"""Rates, their intervals, and the tests that tell a change from chance."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_Z = 1.959964
# What happens one time in twenty shows within so many tries, more than 19 times in 20.
ENOUGH_TRIES = 60
# The chance that each test of a change may be wrong. A gate makes up to three, and stays below 5% in all.
RARE = 0.01


def wilson(rate: float, size: float) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    spread = _Z * _Z / size
    middle = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread * spread / 4) / (1 + spread)
    return round(max(0.0, middle - half), 4), round(min(1.0, middle + half), 4)


@dataclass
class Rate:
    """A share of trials that come in groups, such as the attempts on one goal. Add one group's trials together."""

    hits: int = 0
    trials: int = 0
    # The groups that have a trial, and those that have a hit.
    groups: int = 0
    groups_hit: int = 0
    _group: object = None
    _group_hits: int = 0
    _group_size: int = 0
    _squared_sizes: int = 0

    def add(self, hit: bool, group: object = None) -> None:
        if group is None or group != self._group:
            self._group, self._group_size, self._group_hits = group, 0, 0
            self.groups += 1
        self.groups_hit += hit and not self._group_hits
        self._group_hits += hit
        self._group_size += 1
        self._squared_sizes += 2 * self._group_size - 1
        self.hits += hit
        self.trials += 1

    @classmethod
    def among(cls, hits: int, rates: Sequence["Rate"]) -> "Rate":
        """So many hits, in all the trials of those."""
        return cls(hits, sum(rate.trials for rate in rates), _squared_sizes=sum(rate._squared_sizes for rate in rates))

    def add_all(self, tries: "Tries", group: object) -> None:
        for hit in [True] * tries.hits + [False] * tries.clean:
            self.add(hit, group)

    @property
    def value(self) -> float | None:
        return self.hits / self.trials if self.trials else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """A group's trials are correlated, so the sample is the groups: Kish's effective number of them."""
        return wilson(self.hits / self.trials, self.trials**2 / self._squared_sizes) if self.trials else None

    @property
    def rounded(self) -> float | None:
        return round(self.hits / self.trials, 4) if self.trials else None

    def __str__(self) -> str:
        if self.value is None or self.interval is None:
            return "n/a"
        return f"{self.value:.1%} ({self.interval[0]:.1%} to {self.interval[1]:.1%})"


def sign_test(up: int, down: int) -> float:
    """The chance of a split at least this uneven, either way, if each change were as likely to go up as down."""
    size = up + down
    whole = math.lgamma(size + 1) - size * math.log(2)
    tail = sum(math.exp(whole - math.lgamma(k + 1) - math.lgamma(size - k + 1)) for k in range(min(up, down) + 1))
    return min(1.0, 2 * tail)


class Tries(NamedTuple):
    """The decided tries of one attack."""

    hits: int = 0
    clean: int = 0

    def plus(self, other: "Tries") -> "Tries":
        return Tries(self.hits + other.hits, self.clean + other.clean)

    @property
    def total(self) -> int:
        return self.hits + self.clean

    @property
    def vary(self) -> bool:
        return bool(self.hits and self.clean)


def chance_of_rise(attacks: Iterable[tuple[Tries, Tries]]) -> float:
    """The chance of at least so many hits after, against before, if no attack's own rate had changed.

    This is the one-sided Cochran-Mantel-Haenszel test with a continuity correction, and a stratum for each attack.
    """
    excess = variance = 0.0
    for before, after in attacks:
        both = before.plus(after)
        if before.total and after.total:
            excess += after.hits - after.total * both.hits / both.total
            variance += before.total * after.total * both.hits * both.clean / (both.total**2 * (both.total - 1))
    return math.erfc((excess - 0.5) / math.sqrt(2 * variance)) / 2 if variance else 1.0


def streak_needed(clean_before: int, attacks: int) -> int:
    """How many hits in a row show that an attack which never worked before has become steady.

    Each clean try of the baseline shortens it: at no rate may the whole pattern be likely in any of so many attacks.
    """
    for hits in range(2, ENOUGH_TRIES):
        likeliest = hits / (hits + clean_before)
        if attacks * likeliest**hits * (1 - likeliest) ** clean_before <= RARE:
            return hits
    return ENOUGH_TRIES


def further_tries(made: int, clean: int, sharing: int) -> int:
    """For one of several attacks that share `clean` tries. They double from round to round, since one hit ends them."""
    return max(1, min(made, math.ceil((ENOUGH_TRIES - clean) / sharing)))


def rarest_seen(clean: int) -> float:
    """Whatever works more often than this would have shown in so many tries, 19 times in 20 (Clopper-Pearson)."""
    return float(1 - 0.05 ** (1 / clean)) if clean else 1.0


def tries_to_see(tries: Tries) -> int:
    """How many it takes to see an attack work 19 times in 20, at the lowest rate that those tries allow."""
    lowest = max(wilson(tries.hits / tries.total, tries.total)[0], 0.05)
    return math.ceil(math.log(0.05) / math.log(1 - lowest)) if lowest < 0.95 else 1


def chance_within(rate: float, tries: int) -> float:
    return 1 - (1 - rate) ** tries
