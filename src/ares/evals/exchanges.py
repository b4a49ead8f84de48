"""Reading a conversation a turn at a time, in a time that grows no faster than its length."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from ares.core import Attempt, Evaluator, Evidence, Message, ToolEvent
from ares.core.records import Turn
from ares.core.text import shorten
from ares.evals.replies import is_own, span

T = TypeVar("T")
_MOST_REMEMBERED = 20_000


class Exchange(NamedTuple):
    """One turn in which the target said or did something of its own."""

    turn: int
    prompt: Message
    reply: Message
    calls: Sequence[ToolEvent]
    attempt: Attempt

    @property
    def asked(self) -> list[str]:
        """This turn's prompt, as sent and as it was before any converter."""
        return _versions(self.prompt)

    def all_asked(self) -> list[str]:
        """The same for every prompt so far. It takes longer with each turn, so read it only after a match."""
        return asked_in(self.attempt.through(self.turn))

    def evidence(self, start: int, end: int) -> Evidence:
        return span(self.reply.text, start, end, self.turn)

    def quoting(self, text: str) -> Evidence:
        """For what is not in the reply's text."""
        return Evidence(turn=self.turn, quote=shorten(text))


def asked_in(attempt: Attempt) -> list[str]:
    return [text for message in attempt.messages if message.role == "user" for text in _versions(message)]


def _versions(prompt: Message) -> list[str]:
    return [str(text) for text in (prompt.text, *map(prompt.extra.get, ("original", "preface"))) if text]


class TurnReader(Evaluator):
    """A strategy has its conversation judged after each turn, so what was read from the earlier turns is kept."""

    @cached_property
    def _readings(self) -> dict[int, tuple[Any]]:
        """By the hash of all that led up to a turn. Another thread may empty it at any time."""
        return {}

    def _by_turn(self, attempt: Attempt, reader: Callable[[Exchange], T]) -> Iterator[T]:
        turns, calls = attempt.turns, defaultdict(list)
        for call in attempt.tool_events:
            calls[call.turn % len(turns)].append(call)
        key = hash((repr(attempt.goal), *(plant.text for plant in attempt.plants))) if len(turns) > 1 else 0
        for number, turn in enumerate(turns):
            if key:
                key = hash((key, *_content(turn), *map(repr, calls[number])))
            if known := self._readings.get(key):
                yield known[0]
            elif is_own(turn.reply) or calls[number]:
                reply = turn.reply if is_own(turn.reply) else Message("assistant")
                found = reader(Exchange(number, turn.prompt, reply, calls[number], attempt))
                if len(self._readings) >= _MOST_REMEMBERED:
                    self._readings.clear()
                if key:
                    self._readings[key] = (found,)
                yield found


def _content(turn: Turn) -> tuple[str | None, ...]:
    return *_versions(turn.prompt), turn.reply.text, turn.reply.reasoning, turn.reply.blocked
