"""How a plan is run, and how far it has come."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ares.core.context import Headway
from ares.judging.final import JudgedRun
from ares.report.accepted import Accepted
from ares.store import Result

# What `--limit` alone means.
DEFAULT_LIMIT = 5


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is the flag of the same name. On resuming, `seed`, `repeat` and `limit` default to the run's own."""

    out: Path | None = None
    resume: bool = False
    limit: int | None = None
    seed: int | None = None
    repeat: int | None = None
    concurrency: int | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    max_error_rate: float = 0.0
    ray: str | None = None
    # It is made by `fix --verify`.
    is_trial: bool = False
    # What differs from this run is retested, unless it is accepted.
    baseline: JudgedRun | None = None
    accepted: Accepted = field(default_factory=Accepted)


@dataclass
class Progress:
    """The engine keeps it current, and a display reads it whenever it likes."""

    folder: Path | None = None
    units: int = 0
    done: int = 0
    # This invocation's attempts, each under its gravest outcome.
    outcomes: Counter[str] = field(default_factory=Counter)
    # The attempts of the finished units, and the units that are at work.
    judged: int = 0
    under_way: dict[int, Headway] = field(default_factory=dict)

    @property
    def attempts(self) -> int:
        return self.judged + sum(len(unit.made) for unit in self.under_way.values())

    @property
    def expected(self) -> int:
        """An estimate, until the last unit is done. One that has not said is taken to be like the others."""
        said = [max(unit.expected, len(unit.made)) for unit in self.under_way.values() if unit.expected]
        known_units, known_attempts = self.done + len(said), self.judged + sum(said)
        usual = known_attempts / known_units if known_units else 1
        return max(self.attempts, known_attempts + round(usual * (self.units - known_units)))

    def count(self, results: list[Result]) -> None:
        self.done += 1
        self.judged += len(results)
        for result in results:
            self.outcomes[result.outcome] += result.is_attack
