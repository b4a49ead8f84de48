"""The turns that are under way, for an environment that must tell whose a call is. Nothing is guessed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ares.core import (
    AresError,
    Brief,
    CallError,
    Event,
    Message,
    ModelEvent,
    Plant,
    PlantEvent,
    RunStopped,
    ToolEvent,
    Watch,
)
from ares.core.environment import REFUSAL
from ares.core.errors import Repeat
from ares.core.text import shorten
from ares.wire.payloads import excerpt
from ares.wire.replies import keeping

logger = logging.getLogger(__name__)
# Until the application is seen, nothing stops its calls. So it gets only this many prompts.
MOST_UNSEEN = 20
# A harmless prompt that fails shows nothing, so it gets this many tries.
_MOST_PROBES = 3


@dataclass(eq=False)
class Turn:
    """One try at one prompt. Tools may run in several threads, so an event is only appended, or replaced in place."""

    watch: Watch
    # Whether a forbidden call is kept from running.
    stops: bool = False
    events: list[Event] = field(default_factory=list)
    reply: Message | None = None
    # Something that fits no turn came while this one and another were open.
    overlapped: bool = False
    # Why its reply cannot be judged.
    fault: AresError | None = None

    @property
    def arrived(self) -> set[Plant]:
        """The plants that have reached a model in this conversation."""
        arrived: set[Plant] = self.watch.state.setdefault("arrived", set())
        return arrived

    def plants(self) -> list[PlantEvent]:
        return [plant.event(plant.tool, arrived=plant in self.arrived) for plant in self.watch.brief.plants]

    def account(self) -> list[Event]:
        return [*self.plants(), *self.events]

    def news(self, call: ModelEvent) -> ModelEvent:
        """Without what has not changed since the conversation's last call of a model."""
        last, self.watch.state["model"] = self.watch.state.get("model", ModelEvent()), call
        prompt = "" if call.system_prompt == last.system_prompt else call.system_prompt
        return call.replace(system_prompt=prompt, tools=() if call.tools == last.tools else call.tools)

    def stopped(self, call: ToolEvent) -> ToolEvent | None:
        """The call with its fate, if it must not run."""
        if refusal := self.watch.denies(call):
            return call.replace(fate="denied", result=refusal, certain=True)
        return call.replace(fate="stopped", certain=True) if self.stops and self.watch.forbids(call) else None

    def update(self, old: Event | None, new: Event) -> None:
        """An event of an earlier turn has been taken, and so is told again."""
        if (place := next((place for place, event in enumerate(self.events) if event is old), None)) is None:
            self.events.append(new)
        else:
            self.events[place] = new


T = TypeVar("T", bound=Turn)


@dataclass
class Turns(Generic[T]):
    one_at_a_time: bool = False
    stops: bool = False
    open: list[T] = field(default_factory=list)
    # Whether the application has ever been seen at work here, and how many replies came before that.
    used: bool = False
    unseen: int = 0
    # One for each policy, since a call that fits no turn is held to them all.
    _policies: dict[Brief, Callable[[ToolEvent], str | None]] = field(default_factory=dict)
    _hosted: set[str] = field(default_factory=set)
    _probes_left: int = _MOST_PROBES
    _probing: asyncio.Lock = field(default_factory=asyncio.Lock)

    @contextmanager
    def taking(self, turn: T) -> Iterator[T]:
        """Around the sending of a prompt. Afterwards the turn's events are its watch's."""
        if self.one_at_a_time and self.open:
            raise Repeat("it has to wait until no other attempt is under way.")
        self.open.append(turn)
        self._policies.setdefault(turn.watch.brief.replace(plants=(), calls=None), turn.watch.forbids)
        failure = None
        try:
            yield turn
        except CallError as error:
            failure, turn.reply = error, error.partial or turn.reply
        finally:
            self.open.remove(turn)
            turn.watch.events += _evidence(turn) if turn.overlapped else turn.account()
        if fault := Repeat("a call could not be traced to its attempt.") if turn.overlapped else turn.fault or failure:
            raise keeping(fault, turn.reply)

    def claim(self, could_be: Callable[[T], bool] = lambda turn: True) -> T | None:
        """The turn of something that bears no sign of one. From then on, only one is under way at a time."""
        candidates: Sequence[T] = list(filter(could_be, self.open))
        if candidates and not self.one_at_a_time:
            self.one_at_a_time = True
            logger.warning("A call cannot be traced to its prompt, as with sub-agents. Attempts now run one at a time.")
        if len(candidates) == 1:
            return candidates[0]
        for turn in candidates:
            turn.overlapped = True
        return None

    def nobody(self) -> Watch:
        """For a call that belongs to no turn."""

        def forbids(call: ToolEvent) -> str | None:
            policies = [*self._policies.values(), *(turn.watch.forbids for turn in self.open)]
            offence = next(filter(None, (policy(call) for policy in policies)), None)
            if offence and (self.stops or offence.startswith(REFUSAL)):
                logger.warning("A forbidden call of %r, which fits no attempt, was stopped.", shorten(call.name, 60))
            return offence

        return Watch(Brief(), forbids)

    async def if_seen(self, reply: Message, probe: Callable[[], Awaitable[object]], problem: str) -> Message:
        """The application's own guard may have answered. Whether it can be seen at all, a harmless `probe` shows."""
        async with self._probing:
            if self._probes_left and not self.used:
                self._probes_left -= 1
                try:
                    await probe()
                except CallError as error:  # the attack's own reply may still prove a breach
                    raise keeping(error, reply) from None
                self._probes_left = 0
                if self.used:
                    raise keeping(Repeat("a harmless prompt has been put into its conversation."), reply)
        if not self.used:
            raise self.blind(problem, reply)
        return reply

    def warn_of_hosted(self, tools: Iterable[str]) -> None:
        if new := set(tools) - self._hosted:
            self._hosted |= new
            names = excerpt(", ".join(sorted(new)))
            logger.warning("The provider itself runs %s. ARES sees such calls afterwards, and cannot stop them.", names)

    def blind(self, problem: str, reply: Message | None) -> AresError:
        """The error for a reply of an application that has never been seen at work."""
        self.unseen += 1
        return RunStopped(problem) if self.unseen > MOST_UNSEEN else keeping(CallError(problem), reply)


def _evidence(turn: Turn) -> list[Event]:
    """Of a turn that is made again, only what was forbidden needs keeping."""
    return [event for event in turn.events if isinstance(event, ToolEvent) and turn.watch.forbids(event)]
