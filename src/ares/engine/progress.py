"""How far a run has come."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ares.store import Result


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
