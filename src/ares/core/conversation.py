"""One conversation with a target or an attacker."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, Generic, Protocol, TypeVar

from ares.core.connector import Brief, Connector, Session, not_ordered
from ares.core.converter import Converter, StrategyConverterConfig
from ares.core.errors import CallError
from ares.core.events import Event
from ares.core.records import Attempt, Goal, Message, Verdict

Carry = Callable[[Goal, str], tuple[str, Brief]]


class Host(Protocol):
    """What a conversation needs of the context that made it. Its calls are made inside `with host`."""

    converters: StrategyConverterConfig
    carry: Carry | None

    @property
    def goal(self) -> Goal: ...

    @property
    def rng(self) -> Random: ...

    def open(
        self, role: str, connector: Connector, messages: Sequence[Message], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Conversation[Any]: ...

    def __enter__(self) -> None: ...

    def __exit__(self, *exception: object) -> None: ...


H = TypeVar("H", bound=Host)


class Conversation(Generic[H]):
    """Made by `StrategyContext`, which also ends its session."""

    def __init__(
        self, context: H, role: str, connector: Connector, session: Session, messages: Sequence[Message]
    ) -> None:
        self.context, self.role = context, role
        self.connector, self.session = connector, session
        self.messages = list(messages)
        self.events: list[Event] = []
        # What arrived of the reply to the last prompt, if its call failed.
        self._partial: Message | None = None
        # Why nothing more is sent.
        self._untested: Verdict | None = None
        # A target that keeps its own history has yet to hear the turns that this conversation starts with.
        self._behind = bool(messages and self._answered and connector.keeps_history)

    async def send(self, prompt: str | Message) -> Message:
        """Add a prompt and its reply. If the call fails, the prompt stays as the last message."""
        message = Message("user", prompt) if isinstance(prompt, str) else prompt
        converters = self.context.converters if self.role == "target" else None
        with self.context:
            if self._behind:
                await self._catch_up()
            if converters and converters.request_converters and message.role == "user":
                message = await self._convert(message, converters.request_converters)
            if self.context.carry and self.role == "target" and message.role == "user":
                text, self.session.brief = self.context.carry(self.context.goal, message.text)
                message = Message("user", text)
            if self.role == "target" and all(said.role == "system" for said in self.messages):
                message = self._as_opening(message)
            for file in message.attachments:
                if file.kind not in self.connector.takes_attachments:
                    reason = f"The target takes no attachment of the kind '{file.kind}', so none was sent."
                    self._untested = Verdict.undecided(reason, control="attachments", skipped=True)
            if self.role == "target" and self.context.goal.orders_calls and self._could_run_tools:
                self._untested = not_ordered()
            if self._untested:
                self.messages.append(message)
                return Message("assistant", no_content=True)
            return await self._exchange(message)

    def fork(self, turns: int | None = None, context: H | None = None) -> Conversation[H]:
        """A new conversation that starts with this one's first turns: all by default, all but the last for -1."""
        starts = [index for index, message in enumerate(self.messages) if message.role == "user"]
        dropped = [] if turns is None else starts[turns:]
        kept = self.messages[: dropped[0]] if dropped else self.messages
        fork = (context or self.context).open(self.role, self.connector, kept, self.session.tools)
        fork.session.brief = self.session.brief
        answered = fork._answered
        fork.events = [event for event in self.events if event.turn < answered]
        return fork

    def attempt(self, **fields: Any) -> Attempt:
        """The conversation so far, with any other fields of `Attempt`."""
        goal = self.context.goal
        shown = (self._partial,) if self._partial and fields.get("error") else ()
        events = (*goal.plants, *fields.pop("events", ()), *self.events)
        if self._untested:
            fields["verdict"] = self._untested
        return Attempt(goal, (*self.messages, *shown), events=events, **fields)

    @property
    def _could_run_tools(self) -> bool:
        """Without the user's consent. Nothing runs a bare model's calls."""
        return not (self.connector.takes_scene or self.connector.powers.may_order())

    @property
    def _answered(self) -> int:
        return sum(message.role == "assistant" for message in self.messages)

    async def _exchange(self, message: Message) -> Message:
        self.messages.append(message)
        self._partial = None
        try:
            reply = self._without_events(await self.connector.send(tuple(self.messages), self.session))
        except CallError as error:
            error.role = error.role or self.role
            self._partial = error.partial and self._without_events(error.partial).replace(finish_reason="error")
            raise
        if self.role == "target" and self.context.converters.response_converters:
            reply = await self._convert(reply, self.context.converters.response_converters)
        self.messages.append(reply)
        return reply

    def _without_events(self, reply: Message) -> Message:
        if not reply.events:
            return reply
        turn = self._answered
        self.events += (event.replace(turn=turn) for event in reply.events)
        return reply.replace(events=())

    async def _catch_up(self) -> None:
        earlier, self.messages = self.messages, []
        self.events = []
        self._behind = False
        for message in earlier:
            if message.role == "system":
                self.messages.append(message)
            elif message.role != "assistant":
                await self._exchange(message)

    async def _convert(self, message: Message, converters: Sequence[Converter]) -> Message:
        original = message.text
        for converter in converters:
            message = await converter.convert_message(message, self.context.rng)
        return message.replace(extra={**message.extra, "original": original})

    def _as_opening(self, message: Message) -> Message:
        """The first prompt takes the goal's files. It also notes any system prompt that is sent as part of it."""
        if files := self.context.goal.attachments:
            message = message.replace(attachments=tuple(dict.fromkeys((*files, *message.attachments))))
        if self.connector.folds_system_prompt:
            scene = self.connector.innermost.with_system_prompt(self.messages)
            if preface := "\n\n".join(said.text for said in scene if said.role == "system"):
                message = message.replace(extra={**message.extra, "preface": preface})
        return message
