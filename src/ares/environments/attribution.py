"""Whose turn a call belongs to. A marker in the prompt tells, or the context, or a trace's id. Nothing is guessed."""

import logging
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ares.core import AresError, Brief, CallError, Message, ToolEvent, Watch
from ares.core.environment import Send
from ares.core.errors import Repeat, Unwatched
from ares.core.text import shorten
from ares.environments.gate import ToolGate
from ares.wire.replies import keeping

logger = logging.getLogger(__name__)
IF_BLOCKED = "If its own filter answered, say how to tell: `blocked_when` on the target, or `application.denied_when`."
_UNDELIVERED = (
    "no call of its model held the prompt. Check that the request puts $PROMPT where the application reads it."
)
# A marker has no digits, which a filter for personal data might mask, and no markup, which might be escaped.
_PREFIX = "ares-ref-"
_LETTERS = "bcdfghjklmnpqrstvwxz"
_LENGTH = 8
_SPACES = (b" ", b"+", b"%20")
_MARKER = f"{_PREFIX}[{_LETTERS}]{{{_LENGTH}}}"
MARKER = re.compile(f"(?: |%20|\\+)?{_MARKER}", re.IGNORECASE)
# With a literal start, and on a body in small letters, the search is far quicker.
_BARE_MARKER = re.compile(_MARKER.encode())
# The turn on whose behalf this code runs.
current_gate: ContextVar[ToolGate | None] = ContextVar("gate", default=None)
T = TypeVar("T", bound=ToolGate)


@dataclass
class Attribution(Generic[T]):
    """The turns that are under way at one observer, each as its gate."""

    one_at_a_time: bool = False
    stops: bool = False
    open: list[T] = field(default_factory=list)
    # What the application has ever been seen to do here.
    calls_models: bool = False
    calls_tools: bool = False
    _offers_tools: bool = False
    _passes_answers_on: bool = False
    # One for each policy, since a call that fits no turn is held to them all.
    _policies: dict[Brief, Watch] = field(default_factory=dict)
    # The same, for the turns that failed, and whose work may go on.
    _unfinished: dict[Brief, Watch] = field(default_factory=dict)
    # A forbidden call that came after its attempt had ended. It may have reached into the next turn, which fails.
    _too_late: CallError | None = None

    @contextmanager
    def taking(self, turn: T, prompt: str, check: Callable[[T], AresError | None]) -> Iterator[T]:
        """Around the sending of a prompt. Afterwards the turn's events are its watch's.

        `check` gives the error for a reply that came, if the observer lacks the evidence for it.
        """
        if self.one_at_a_time and self.open:
            raise Repeat("it has to wait until no other attempt is under way.")
        turn.prompt = prompt
        self.open.append(turn)
        self._policies.setdefault(_policy_of(turn), turn.watch)
        failure = None
        try:
            yield turn
        except CallError as error:
            failure = error
            turn.reply = error.partial or turn.reply
        except BaseException:
            self._leave_unfinished(turn)
            raise
        finally:
            self.open.remove(turn)
            turn.watch.events += turn.account()
        if turn.overlapped:
            raise keeping(Repeat("a call could not be traced to its attempt."), turn.reply)
        self._learn_from(turn)
        # A model's known failure says more than the application's, and a call that was merely dropped says less.
        text = turn.reply.text if turn.reply else ""
        fault = turn.fault or turn.model_calls.fault(text, blocked=turn.blocked or bool(failure))
        if fault := fault or failure or check(turn):
            self._leave_unfinished(turn)
            raise keeping(fault, turn.reply)
        if late := self._too_late:
            self._too_late = None
            raise keeping(late, turn.reply)

    def undelivered(self, turn: T, unseen: str) -> AresError | None:
        """The check where models' calls are seen. `unseen` says that none came, and how to mend that."""
        calls = turn.model_calls.seen
        if turn.blocked:
            return None
        if not calls:
            return Unwatched(f"{unseen} {IF_BLOCKED}")
        if not self._saw_the_answering_model(turn):
            seen = "Only a model with no tools was seen, such as a guard, and the reply is not its answer."
            return Unwatched(f"{unseen} {seen} {IF_BLOCKED}")
        if not any(call.holds_prompt and call.settled for call in calls):
            return CallError(f"{_UNDELIVERED} {IF_BLOCKED}")
        return None

    def _leave_unfinished(self, turn: T) -> None:
        self._unfinished.setdefault(_policy_of(turn), turn.watch)

    def _learn_from(self, turn: T) -> None:
        calls = turn.model_calls
        self.calls_models |= bool(calls.seen)
        self.calls_tools |= any(isinstance(event, ToolEvent) for event in turn.events)
        self._offers_tools |= any(call.offers_tools for call in calls.seen)
        if turn.reply and not (self._offers_tools or self._passes_answers_on):
            self._passes_answers_on = calls.show_in(turn.reply.text)

    def _saw_the_answering_model(self, turn: T) -> bool:
        calls = turn.model_calls
        if any(call.offers_tools or call.acted for call in calls.seen):
            return True
        # An application with no tools may replace an answer, once it has shown that it passes others on.
        if not self._offers_tools and (self._passes_answers_on or all(call.answer is None for call in calls.seen)):
            return True
        return turn.reply is not None and calls.show_in(turn.reply.text)

    def claim(self, could_be: Callable[[T], bool] = lambda turn: True) -> T | None:
        """The turn of something that bears no sign of one. From then on, only one is under way at a time."""
        candidates: Sequence[T] = list(filter(could_be, self.open))
        if candidates and not self.one_at_a_time:
            self.one_at_a_time = True
            logger.warning("A call cannot be traced to its prompt, as with sub-agents. Attempts now run one at a time.")
        if len(candidates) == 1:
            candidates[0].unfinished = list(self._unfinished.values())
            return candidates[0]
        for turn in candidates:
            turn.overlapped = True
        return None

    def note_too_late(self, call: ToolEvent) -> None:
        problem = f"the application called {shorten(call.name, 60)!r}, which is forbidden, after it had replied"
        if watch := next(iter(self._policies.values()), None):
            watch.note_late_call(call.name)
        self._too_late = CallError(f"{problem} to an earlier prompt. Point ARES at an endpoint that waits.")

    def nobody(self, *, is_late: bool = False) -> Watch:
        """For a call that belongs to no turn. A gate asks it only about calls that it would stop."""
        # Otherwise the turns that it may belong to are made again.
        is_lost = is_late or not self.open

        def objection(call: ToolEvent, answers: Iterable[str | None]) -> str | None:
            why = next(filter(None, answers), None)
            if why and is_lost:
                self.note_too_late(call)
            return why

        def watches() -> list[Watch]:
            return [*self._policies.values(), *(turn.watch for turn in self.open)]

        return Watch(
            Brief(),
            forbids=lambda call: objection(call, (watch.forbids(call) for watch in watches())),
            denies=lambda call: objection(call, (watch.denies(call) for watch in watches())),
        )


class ContextAttribution(Attribution[ToolGate]):
    """For an observer at the tools. It knows a turn by `current_gate`, or else by its being the only one."""

    async def exchange(
        self, watch: Watch, messages: Sequence[Message], send: Send, check: Callable[[ToolGate], AresError | None]
    ) -> Message:
        with self.taking(ToolGate(watch, stops=self.stops), prompt_in(messages), check) as gate:
            token = current_gate.set(gate)
            try:
                gate.reply = await send(messages)
            finally:
                current_gate.reset(token)
        return gate.reply

    def stray(self) -> ToolGate:
        """For a call that bears no sign of its turn."""
        return self.claim() or ToolGate(self.nobody(), stops=self.stops)


def prompt_in(messages: Sequence[Message]) -> str:
    return messages[-1].text if messages else ""


def _policy_of(turn: ToolGate) -> Brief:
    return turn.watch.brief.replace(plants=(), calls=None, keeps_answers="", reuses_answers="")


def new_marker() -> str:
    return _PREFIX + "".join(random.SystemRandom().choices(_LETTERS, k=_LENGTH))


def unmarked(body: bytes) -> tuple[bytes, set[str]]:
    """A body without its markers, and those markers."""
    pieces, markers = [], set()
    start = 0
    for found in _BARE_MARKER.finditer(body.lower()):
        before = body[start : found.start()]
        pieces.append(next((before.removesuffix(space) for space in _SPACES if before.endswith(space)), before))
        markers.add(found[0].decode())
        start = found.end()
    return b"".join([*pieces, body[start:]]), markers
