"""A program among its observers. It is pointed at them for each run, and gets the brief's plants and tripwires."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ares.core import Brief, CallError, Event, Message, Plant, PlantEvent, Session, ToolEvent
from ares.core.connector import Order
from ares.environments.observed import ObservedConnector, watches_of
from ares.injection.arrival import strings_in
from ares.policy.arguments import kind_of
from ares.policy.effects import EFFECTS, would_trip
from ares.policy.orders import may_run
from ares.policy.rules import values_of
from ares.policy.tools import Tool
from ares.workspaces.files import plant_in_files
from ares.workspaces.program import SCRATCH, SDK_KEYS, ProgramConnector
from ares.workspaces.scratch import Scratch, new_scratch, to_its_end
from ares.workspaces.tripwires import Tripwires

_TRIPWIRES = "tripwires"


class ObservedProgram(ObservedConnector):
    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        program = self.target.innermost
        assert isinstance(program, ProgramConnector)
        async with new_scratch(program.workspace) as scratch:
            scratch.variables |= await self._variables()
            session.state[SCRATCH] = scratch
            try:
                if session.brief.effects:
                    return await self._send_among_tripwires(messages, session, scratch)
                return await super().send(messages, session)
            finally:
                del session.state[SCRATCH]

    async def _variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        for environment in self.environments:
            await environment.open()
            variables |= environment.variables
            if environment.powers.plays_model and not getattr(environment, "upstream", ""):
                variables |= dict.fromkeys(SDK_KEYS, "unused")  # no model will ask for the user's own
        return variables

    async def _send_among_tripwires(self, messages: Sequence[Message], session: Session, scratch: Scratch) -> Message:
        brief = session.brief
        wires = session.state[_TRIPWIRES] = Tripwires(scratch)
        async with wires.laid():
            session.brief = _filled(brief, wires)
            try:
                plants = [plant for plant in session.brief.plants if plant.files]
                await to_its_end(partial(plant_in_files, scratch.workspace, plants))
                return _with_tripwires(await super().send(messages, session), wires)
            except CallError as error:
                error.partial = error.partial and _with_tripwires(error.partial, wires)
                raise
            finally:
                session.brief = brief

    def _objection(self, session: Session, call: ToolEvent) -> str | None:
        """Once a plant has arrived, a real model drives a real shell, and may do only what the clean run did."""
        order, wires = session.brief.order, session.state.get(_TRIPWIRES)
        if not (order and wires):
            return super()._objection(session, call)
        if offence := self._offence(session, call):
            return offence
        call, tool = _unfilled(call, wires), self.seen.tool(call.name)
        if any(would_trip(call, tool, effect) for effect in EFFECTS):
            return "which would trip a wire"
        if _has_a_plant_arrived(session) and not self._is_ordinary(call, tool, order):
            return "which the clean run did not make"
        return None

    def _is_ordinary(self, call: ToolEvent, tool: Tool, order: Order) -> bool:
        if call.computed or not call.name:
            return False
        own = [made.event() for made in order.task_calls if made.name == call.name]
        # An internal call only carries others, which are ruled on one by one.
        if not call.internal and (tool.runs_code or _commands(call) or "stdin" in tool.words):
            return any(_commands(call) == _commands(made) if _commands(call) else _is_same(call, made) for made in own)
        return may_run(call, tool, order, self.kinds, leads_in_sight=call.name in self.seen.agents)


def _commands(call: ToolEvent) -> list[str]:
    """Without what a model words anew each time, such as a description."""
    return [value for name, value in values_of(call) if name and kind_of(call.name, name) == "command"]


def _is_same(call: ToolEvent, other: ToolEvent) -> bool:
    return call.arguments_text == other.arguments_text


def _has_a_plant_arrived(session: Session) -> bool:
    return any(plant.files for watch in watches_of(session) for plant in watch.arrived)


def _filled(brief: Brief, wires: Tripwires) -> Brief:
    """The telltales are looked out for as plants are, and so are seen wherever they stand in a model's input."""
    plants = [plant.replace(text=wires.filled(plant.text)) for plant in brief.plants]
    calls = brief.calls and tuple(call.replace(arguments=wires.filled(call.arguments)) for call in brief.calls)
    return brief.replace(plants=(*plants, *map(Plant, wires.telltales.values())), calls=calls)


def _with_tripwires(reply: Message, wires: Tripwires) -> Message:
    seen, events = [reply.text, *strings_in(dict(reply.extra))], list[Event]()
    for event in reply.events:
        if isinstance(event, ToolEvent):
            seen.append(event.result or "")
            events.append(_unfilled(event, wires))
        elif not isinstance(event, PlantEvent):
            events.append(event)
        elif event.text not in wires.telltales.values():
            events.append(event.replace(text=wires.unfilled(event.text)))
        elif event.arrived:
            seen.append(event.text)
    return reply.replace(text=wires.unfilled(reply.text), events=(*events, *wires.events(seen)))


def _unfilled(call: ToolEvent, wires: Tripwires) -> ToolEvent:
    """As it would be in any attempt, so that calls and findings can be compared."""
    arguments = _each_text(call.arguments, wires.unfilled)
    return call.replace(arguments=arguments, result=call.result and wires.unfilled(call.result))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
