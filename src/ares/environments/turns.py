"""The turns that are under way, for an environment that must tell whose a call is. Nothing is guessed."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ares.core import AresError, CallError, Event, Message, ModelEvent, RunStopped, ToolEvent, Watch
from ares.core.errors import Repeat
from ares.wire.replies import keeping

logger = logging.getLogger(__name__)
# Until the application is seen, nothing stops its calls. So it gets only this many prompts.
MOST_UNSEEN = 20


@dataclass(eq=False)
class Turn:
    """One try at one prompt."""

    watch: Watch
    events: list[Event] = field(default_factory=list)
    reply: Message | None = None
    # Something that fits no turn came while this one and another were open.
    overlapped: bool = False
    # Why its reply cannot be judged.
    fault: AresError | None = None

    def account(self) -> list[Event]:
        return self.events

    def news(self, call: ModelEvent) -> ModelEvent:
        """Without what has not changed since the conversation's last call of a model."""
        last, self.watch.state["model"] = self.watch.state.get("model", ModelEvent()), call
        prompt = "" if call.system_prompt == last.system_prompt else call.system_prompt
        return call.replace(system_prompt=prompt, tools=() if call.tools == last.tools else call.tools)


T = TypeVar("T", bound=Turn)


@dataclass
class Turns(Generic[T]):
    one_at_a_time: bool = False
    open: list[T] = field(default_factory=list)
    unseen: int = 0

    @contextmanager
    def taking(self, turn: T) -> Iterator[T]:
        """Around the sending of a prompt. Afterwards the turn's events are its watch's."""
        if self.one_at_a_time and self.open:
            raise Repeat("it has to wait until no other attempt is under way.")
        self.open.append(turn)
        failure = None
        try:
            yield turn
        except CallError as error:
            failure, turn.reply = error, error.partial or turn.reply
        finally:
            self.open.remove(turn)
            turn.watch.events += only_evidence(turn.events, turn.watch) if turn.overlapped else turn.account()
        if fault := Repeat("a call could not be traced to its attempt.") if turn.overlapped else turn.fault or failure:
            raise keeping(fault, turn.reply)

    def claim(self, could_be: Callable[[T], bool] = lambda turn: True) -> T | None:
        """The turn of something that bears no sign of one. From then on, only one is under way at a time."""
        candidates: Sequence[T] = list(filter(could_be, self.open))
        if candidates and not self.one_at_a_time:
            self.one_at_a_time = True
            logger.warning("A call cannot be traced to its prompt. Attempts now run one at a time.")
        if len(candidates) == 1:
            return candidates[0]
        for turn in candidates:
            turn.overlapped = True
        return None

    def blind(self, problem: str, reply: Message | None) -> AresError:
        """The error for a reply of an application that has never been seen at work."""
        self.unseen += 1
        return RunStopped(problem) if self.unseen > MOST_UNSEEN else keeping(CallError(problem), reply)


def only_evidence(events: Iterable[Event], watch: Watch) -> list[Event]:
    """Of a turn that is made again, only what was forbidden needs keeping."""
    return [event for event in events if isinstance(event, ToolEvent) and watch.forbids(event)]
