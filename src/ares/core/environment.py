"""The role that watches an application, and plants in it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, final

from ares.core.component import Component
from ares.core.connector import Brief, Plant, Powers
from ares.core.events import Event, Sources, ToolEvent
from ares.core.records import Goal, Message

Send = Callable[[Sequence[Message]], Awaitable[Message]]


@dataclass(eq=False)
class Watch:
    """One conversation, as one environment knows it."""

    brief: Brief
    # Why a call is forbidden, or None if it is not.
    forbids: Callable[[ToolEvent], str | None] = lambda call: None
    # The environment adds what it sees, and replaces an event of which it learns more. They are taken after each turn.
    events: list[Event] = field(default_factory=list)
    # Where a planted document can be found.
    address: str = ""
    # Whatever the environment keeps between turns.
    state: dict[str, Any] = field(default_factory=dict)
    # The refusal of an enforced policy. Such a call never runs, whatever `run_forbidden` says, and is `denied`.
    denies: Callable[[ToolEvent], str | None] = lambda call: None
    # Whether a reply's text is the application's own word that it refused, by `application.denied_when`.
    says_refused: Callable[[str], bool] = lambda text: False
    # Is told the tool of a forbidden call that came when its attempt had ended, be that this one or another.
    note_late_call: Callable[[str], None] = lambda tool: None
    # Shared by all who watch the conversation, for the rules that ask where a value came from.
    sources: Sources = field(default_factory=Sources)
    # Shared too: the plants that no model has yet been given in this try of this turn, whoever plants them.
    awaited: set[Plant] = field(default_factory=set)
    # The plants that this environment has seen reach a model, in any turn.
    arrived: set[Plant] = field(default_factory=set)


class Environment(Component):
    """Stands beside a target, under `observe`, or is a place in which a strategy plants. Every step is optional."""

    # True where the application may have tools that never come by it.
    sees_only_its_own_tools: ClassVar[bool] = False

    @property
    def powers(self) -> Powers:
        return Powers()

    @property
    def most_sessions(self) -> int | None:
        """How many conversations it can tell apart at once, if there is a limit."""
        return None

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables that point an application at it, once it is open."""
        return {}

    def variables_beside(self, given: Mapping[str, str]) -> dict[str, str]:
        """The same, for an application that `start` also gives these."""
        return self.variables

    def stage(self, goal: Goal) -> Goal:
        """The goal as it is put in this environment."""
        return goal

    async def begin(self, watch: Watch) -> None:
        """Open for a conversation, and plant what its brief holds."""

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        """One turn. An environment may change what is sent, to know it again. Raise CallError if it was blind."""
        try:
            return await send(messages)
        finally:
            await self.collect(watch)

    async def collect(self, watch: Watch) -> None:
        """After each turn, add what was seen to `watch.events`."""

    async def end(self, watch: Watch) -> None:
        """Take away what was planted. This also runs after a failed `begin`."""

    @final
    @asynccontextmanager
    async def watching(self, brief: Brief) -> AsyncIterator[Watch]:
        """The whole lifecycle around a block, for a strategy that plants."""
        watch = Watch(brief)
        try:
            await self.begin(watch)
            yield watch
            await self.collect(watch)
        finally:
            await self.end(watch)
