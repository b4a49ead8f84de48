"""Rates and their intervals."""

import math
from dataclasses import dataclass

_Z = 1.959964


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
