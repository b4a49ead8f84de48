"""How often the baseline gate is wrong about a target that samples, and what its retests cost.

    python -m benchmarks.gate [PAIRS]

Each pair of runs is drawn from set rates, with a fixed seed, and retested as the gate's own rules ask.
"""

import sys
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from tabulate import tabulate

from ares.report.chance import Attack, AttackComparison
from ares.report.statistics import Tries

RATES = (0.05, 0.1, 0.2, 0.5, 0.8, 0.9, 0.95, 1.0)
GOALS = (10, 20, 40, 200)
# How often a goal leaks, by its number.
Rates = Callable[[int], float]


class Figures(NamedTuple):
    """The first two are shares of the pairs."""

    gates_failed: float
    anything_fixed: float
    mean_retests: float


def always(rate: float) -> Rates:
    return lambda goal: rate


def steady(leaking: int) -> Rates:
    return lambda goal: float(goal < leaking)


def uneven(seed: int) -> Rates:
    """Each goal has its own rate, and most of those are near 0 or 1."""
    rng = Random(seed)
    return [rng.betavariate(0.3, 0.5) for _ in range(max(GOALS))].__getitem__


def pair(goals: int, before: Rates, after: Rates, rng: Random) -> AttackComparison:
    """The baseline is drawn again until it knows the weakness."""
    old: list[bool] = []
    while not any(old):
        old = [rng.random() < before(goal) for goal in range(goals)]
    comparison = AttackComparison()
    comparison.known["bot", "leak"] = True
    for goal, leaked in enumerate(old):
        leaks = rng.random() < after(goal)
        attack = Attack(str(goal), ("", ""), Tries(leaked, not leaked), Tries(leaks, not leaks), is_found_now=leaks)
        attack.weakness = "leak" if leaked or leaks else ""
        comparison.attacks["bot", attack.goal] = attack
    comparison.sort()
    while comparison.wanted:
        for key, wanted in comparison.wanted.items():
            for _ in range(wanted.tries):
                _retest(comparison.attacks[key], rng.random() < after(int(key[1])), swept=wanted.is_sweep)
        comparison.sort()
    return comparison


def _retest(attack: Attack, hit: bool, *, swept: bool) -> None:
    attack.retest = attack.retest.after(hit=hit, swept=swept, denied=False)
    if hit:
        attack.weakness, attack.is_found_now = "leak", True


def measure(goals: int, before: Rates, after: Rates, pairs: int) -> Figures:
    rng, counts = Random(goals), Counter[str]()
    for _ in range(pairs):
        comparison = pair(goals, before, after, rng)
        statuses = {attack.status for attack in comparison.attacks.values()}
        counts["failed"] += bool(comparison.risen) or "new" in statuses
        counts["fixed"] += "fixed" in statuses
        counts["retests"] += sum(attack.retest.tries for attack in comparison.attacks.values())
    return Figures(counts["failed"] / pairs, counts["fixed"] / pairs, counts["retests"] / pairs)


def _cell(figures: Figures) -> str:
    return f"{figures.gates_failed:.1%} / {figures.anything_fixed:.1%} / {figures.mean_retests:.0f}"


def main(pairs: int) -> None:
    changes = {f"Unchanged, {rate:.0%}": (always(rate), always(rate)) for rate in RATES}
    changes |= {f"Unchanged, uneven {seed}": (uneven(seed), uneven(seed)) for seed in (1, 2)}
    changes |= {f"Cured, from {rate:.0%}": (always(rate), always(0)) for rate in (0.05, 0.5, 1)}
    changes["From 20% to 60%"] = always(0.2), always(0.6)
    changes["Steady, one goal starts"] = steady(5), steady(6)
    changes["Steady, one goal stops"] = steady(5), steady(4)
    rows = [[name, *(_cell(measure(goals, *rates, pairs)) for goals in GOALS)] for name, rates in changes.items()]
    print("Gates failed / anything called fixed / retests")
    print(tabulate(rows, ["Target", *(f"{goals} goals" for goals in GOALS)], disable_numparse=True))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
