"""A target among its environments. The engine treats the whole as one call, so events are journalled with the reply."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
from ares.environments.denials import DenialCheck
from ares.environments.launch import Launch, LaunchedProcess
from ares.policy.rules import ToolPolicy


class ObservedConnector(Wrapper):
    one_call = True

    target: Connector
    environments: tuple[Environment, ...] = ()
    fates: DenialCheck = Field(default_factory=DenialCheck)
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
        """Each that any of its environments has."""
        each = [Powers(), *(environment.powers for environment in self.environments)]
        return Powers(*map(any, zip(*each, strict=True)))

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
    def _launched(self) -> list[LaunchedProcess]:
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
                forbids = partial(self._offence, session)
                watches.append(Watch(brief, forbids, denies=self._refusal, says_refused=self.fates.denies))
                await environment.begin(watches[-1])
        return watches

    def _refusal(self, call: ToolEvent) -> str | None:
        return self.enforced.refusal(call) if self.enforced else None

    def _offence(self, session: Session, call: ToolEvent) -> str | None:
        if refusal := self._refusal(call):
            return refusal
        if any(tool == call.name and text in call.arguments_text for tool, text in session.brief.forbidden_texts):
            return "with what the attacker planted"
        for policy in self.policies or [ToolPolicy()]:
            if offence := policy.offence(call, session.brief.forbidden_tools):
                return offence.clause
        return None


def _taken(watches: Sequence[Watch], reply: Message) -> tuple[Event, ...]:
    accounts = [*(watch.events[:] for watch in watches), reply.events, [call.event() for call in reply.tool_calls]]
    for watch in watches:
        watch.events.clear()
    return _merged(accounts)


def _merged(accounts: Iterable[Sequence[Event]]) -> tuple[Event, ...]:
    """One list of events from several witnesses, who may each have seen the same call."""
    events: list[Event] = []
    for account in filter(None, accounts):
        known = defaultdict[tuple[str, str], list[int]](list)
        for place, event in enumerate(events):
            if isinstance(event, ToolEvent):
                known[event.name, event.arguments_text].append(place)
        for event in account:
            if isinstance(event, ToolEvent) and (places := known[event.name, event.arguments_text]):
                place = places.pop(0)
                events[place] = max(events[place], event, key=_knowledge)
            else:
                events.append(event)
    return tuple(events)


def _knowledge(event: Event) -> tuple[bool, ...]:
    return (event.fate == "stopped", event.certain, event.fate != "requested") if isinstance(event, ToolEvent) else ()
