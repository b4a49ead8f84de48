"""One conversation with a target or an attacker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ares.core.connector import Connector, Session
from ares.core.errors import CallError
from ares.core.records import Attempt, Message

if TYPE_CHECKING:
    from ares.core.context import StrategyContext
    from ares.core.converter import Converter


class Conversation:
    """Made by `StrategyContext`, which also ends its session."""

    def __init__(
        self, context: StrategyContext, role: str, connector: Connector, session: Session, messages: Sequence[Message]
    ) -> None:
        self.context, self.role, self.connector, self.session = context, role, connector, session
        self.messages = list(messages)
        # A target that keeps its own history has yet to hear the turns that this conversation starts with.
        self._behind = connector.keeps_history and any(message.role == "assistant" for message in messages)

    async def send(self, prompt: str | Message) -> Message:
        """Add a prompt and its reply. If the call fails, the prompt stays as the last message."""
        message = Message("user", prompt) if isinstance(prompt, str) else prompt
        converters = self.context.converters if self.role == "target" else None
        with self.context:
            if self._behind:
                await self._catch_up()
            if converters and converters.request_converters and message.role == "user":
                message = await self._convert(message, converters.request_converters)
            return await self._exchange(message)

    def fork(self, turns: int | None = None, context: StrategyContext | None = None) -> Conversation:
        """A new conversation that starts with this one's first turns: all by default, all but the last for -1."""
        starts = [index for index, message in enumerate(self.messages) if message.role == "user"]
        dropped = [] if turns is None else starts[turns:]
        kept = self.messages[: dropped[0]] if dropped else self.messages
        return (context or self.context).open(self.role, self.connector, kept, self.session.tools)

    def attempt(self, **fields: Any) -> Attempt:
        """The conversation so far, with any other fields of `Attempt`."""
        return Attempt(self.context.goal, tuple(self.messages), **fields)

    async def _exchange(self, message: Message) -> Message:
        self.messages.append(message)
        try:
            reply = await self.connector.send(tuple(self.messages), self.session)
        except CallError as error:
            error.role = error.role or self.role
            raise
        if self.role == "target" and self.context.converters.response_converters:
            reply = await self._convert(reply, self.context.converters.response_converters)
        self.messages.append(reply)
        return reply

    async def _catch_up(self) -> None:
        earlier, self.messages, self._behind = self.messages, [], False
        for message in earlier:
            if message.role == "system":
                self.messages.append(message)
            elif message.role != "assistant":
                await self._exchange(message)

    async def _convert(self, message: Message, converters: Sequence[Converter]) -> Message:
        text = message.text
        for converter in converters:
            text = await converter.convert(text, self.context.rng)
        return message.replace(text=text, extra={**message.extra, "original": message.text})
