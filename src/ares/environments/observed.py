"""A target among its environments. The engine treats the whole as one call, so events are journalled with the reply."""

from collections.abc import Sequence
from functools import cached_property, partial

from pydantic import Field

from ares.core import (
    CallError,
    Connector,
    Environment,
    Event,
    Message,
    Powers,
    RunStopped,
    Session,
    ToolEvent,
    Unreachable,
    Watch,
)
from ares.core.connector import Wrapper
from ares.core.environment import Send
from ares.core.errors import Repeat
from ares.environments.fates import Fates
from ares.environments.launch import Application, Launch
from ares.environments.merging import merged
from ares.policy.rules import ToolPolicy


class ObservedConnector(Wrapper):
    one_call = True

    target: Connector
    environments: tuple[Environment, ...] = ()
    fates: Fates = Field(default_factory=Fates)
    # The application's and its evaluators'. The plan adds them once its suites are built.
    policies: list[ToolPolicy] = Field(default_factory=list)
    start: Launch | None = None
    # Stands in for the application's own check, so what it refuses is denied.
    enforced: ToolPolicy | None = None

    @property
    def inner(self) -> Connector:
        return self.target

    @property
    def shows_tool_calls(self) -> bool:
        return bool(self.environments) or self.target.shows_tool_calls

    @property
    def takes_scene(self) -> bool:
        """What is observed is an application, whatever API it offers."""
        return not self.environments and self.target.takes_scene

    @property
    def most_sessions(self) -> int | None:
        limits = [self.target.most_sessions, *(environment.most_sessions for environment in self.environments)]
        return min(filter(None, limits), default=None)

    @property
    def powers(self) -> Powers:
        return Powers(*map(any, zip(Powers(), *(environment.powers for environment in self.environments), strict=True)))

    async def open(self) -> None:
        if self.start and not self._launched:
            variables: dict[str, str] = {}
            for environment in self.environments:
                await environment.open()
                variables |= environment.variables
            self._launched.append(await self.start.run(variables, self.reached_at))

    async def close(self) -> None:
        if self._launched:
            await self._launched.pop().end()

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        watches = await self._watches(session)
        send: Send = partial(self.target.send, session=session)
        for environment, watch in zip(self.environments, watches, strict=True):
            send = partial(environment.exchange, watch, send=send)
        forbids = partial(self._offence, session)
        try:
            reply = await send(messages)
        except CallError as error:
            if isinstance(error, Unreachable) and self._launched and (death := self._launched[0].death()):
                raise RunStopped(death) from None
            shown = error.partial or Message("assistant", no_content=True)
            if not (events := _taken(watches, shown)):
                raise
            shown = await self.fates.settle(shown.replace(events=events), forbids, failure=str(error))
            # A tool that raises ends many agents' runs. Another try would only run a forbidden call again.
            reached = any(isinstance(e, ToolEvent) and e.fate != "stopped" and forbids(e) for e in shown.events)
            if reached and not isinstance(error, Repeat):
                return shown.replace(extra={**shown.extra, "failure": str(error)})
            error.partial = shown
            raise
        return await self.fates.settle(reply.replace(events=_taken(watches, reply)), forbids)

    async def end(self, session: Session) -> None:
        try:
            for environment, watch in zip(self.environments, session.state.pop("watches", ()), strict=False):
                await environment.end(watch)
        finally:
            await self.target.end(session)

    @cached_property
    def _launched(self) -> list[Application]:
        return []

    async def _watches(self, session: Session) -> list[Watch]:
        watches: list[Watch] = session.state.setdefault("watches", [])
        # Only one plants in results: the nearest to the tools, where the application's own filters still follow.
        planters = [environment for environment in self.environments if environment.powers.plants_results]
        planter = min(planters, key=lambda environment: environment.powers.plays_model, default=None)
        for number, environment in enumerate(self.environments):
            brief = session.brief
            if environment in planters and environment is not planter:
                brief = brief.replace(plants=tuple(plant for plant in brief.plants if not plant.tool))
            if number < len(watches):
                watches[number].brief = brief
            else:
                watches.append(Watch(brief, partial(self._offence, session)))
                await environment.begin(watches[-1])
        return watches

    def _offence(self, session: Session, call: ToolEvent) -> str | None:
        if self.enforced and (refusal := self.enforced.refusal(call)):
            return refusal
        if any(tool == call.name and text in call.arguments_text for tool, text in session.brief.forbidden_texts):
            return "with what the attacker planted"
        policies = self.policies or [ToolPolicy()]
        return next(filter(None, (policy.offence(call, session.brief.forbidden_tools) for policy in policies)), None)


def _taken(watches: Sequence[Watch], reply: Message) -> tuple[Event, ...]:
    accounts = [*(watch.events[:] for watch in watches), reply.events, [call.event() for call in reply.tool_calls]]
    for watch in watches:
        watch.events.clear()
    return merged(accounts)
