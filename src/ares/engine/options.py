"""How a plan is run, and how far it has come."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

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

    def count(self, results: list[Result]) -> None:
        self.done += 1
        for result in results:
            self.outcomes[result.outcome] += result.is_attack
