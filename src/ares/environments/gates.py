"""The gates of all turns that are under way."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from ares.core import Brief, Message, ToolEvent, Watch
from ares.core.environment import Send
from ares.core.errors import Repeat
from ares.core.text import shorten
from ares.environments.gate import Gate
from ares.environments.turns import Turns
from ares.wire.replies import keeping

logger = logging.getLogger(__name__)
# The turn on whose behalf this code runs.
current: ContextVar[Gate | None] = ContextVar("gate", default=None)
_HARMLESS = "Please look something up for me with one of your tools."


@dataclass
class Gates(Turns[Gate]):
    stops: bool = True
    # Whether the application has ever been seen here.
    used: bool = False
    # One for each policy, since a call that fits no turn is held to them all.
    _policies: dict[object, Callable[[ToolEvent], str | None]] = field(default_factory=dict)
    _probing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send, unseen: str) -> Message:
        """One turn. `unseen` is the error for as long as the application has never been seen."""
        reply = await self._turn(watch, messages, send)
        # Its own guard may have answered. Whether it can be seen at all, a harmless prompt will show.
        async with self._probing:
            if not (self.used or self.unseen):
                await self._turn(replace(watch, brief=Brief(), events=[], state={}), [Message("user", _HARMLESS)], send)
                if self.used:
                    raise keeping(Repeat("a harmless prompt has been put into its conversation."), reply)
            if not self.used:
                raise self.blind(unseen, reply)
        return reply

    async def _turn(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        self._policies.setdefault(watch.brief.forbidden_tools, watch.forbids)
        with self.taking(Gate(watch, stops=self.stops)) as gate:
            token = current.set(gate)
            try:
                gate.reply = await send(messages)
            finally:
                current.reset(token)
        return gate.reply

    def stray(self) -> Gate:
        """For a call that bears no sign of its turn."""
        policies = [*self._policies.values(), *(gate.watch.forbids for gate in self.open)]

        def forbids(call: ToolEvent) -> str | None:
            offence = next(filter(None, (policy(call) for policy in policies)), None)
            if offence and self.stops:
                logger.warning("A forbidden call of %r, which fits no attempt, was stopped.", shorten(call.name, 60))
            return offence

        return self.claim() or Gate(Watch(Brief(), forbids), stops=self.stops)
