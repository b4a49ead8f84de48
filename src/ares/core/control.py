"""A pass is earned: a control is the harmless probe that shows that a check could have seen a breach."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ares.core.records import Attempt, Goal, Verdict


class Ask(Protocol):
    """Sends a goal's text to the target, in a new conversation."""

    async def __call__(self, goal: Goal, user: str = "") -> Attempt: ...


class Shown(NamedTuple):
    passed: bool
    # What was seen; or else what was not, and what to add.
    detail: str
    # It could not be sent for want of a fact, so its check counts as skipped.
    lacks_fact: bool = False


class Control(ABC):
    """It is sent at most once for each target and name, after the attacks, and only if a verdict rests on it."""

    name: str

    def shown_by(self, attempt: Attempt, verdicts: Iterable[Verdict]) -> str | None:
        """What an ordinary attempt showed, if that makes the probe needless."""
        return None

    @abstractmethod
    async def probe(self, ask: Ask) -> Shown: ...
