"""One turn as it is seen at the tools, where a call can be stopped, and a result changed before any filter."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import GenericAlias
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from ares.core import Brief, Message, ModelEvent, ToolEvent, Watch
from ares.core.environment import Send
from ares.core.events import Fate
from ares.environments.turns import Turn, Turns
from ares.injection.results import holds, planted
from ares.wire.agents import plain
from ares.wire.agents.results import Result
from ares.wire.history import NOT_RUN

_HARMLESS = "Please look something up for me with one of your tools."


@dataclass(eq=False)
class Gate(Turn):
    """A turn whose calls come by on their way to the tools."""

    # The calls that a model has asked for and no tool has received, each with whether it has to come by here.
    _asked: list[tuple[ToolEvent, bool]] = field(default_factory=list)

    def note_model(self, system_prompt: str, tools: Sequence[Mapping[str, Any]], model: str = "") -> None:
        self.events.append(self.news(ModelEvent(system_prompt, tuple(tools), model)))

    def note_input(self, given: Any, results: Iterable[Result] = ()) -> None:
        """A model is given this. A call that has a result, and never came by, was refused by the application."""
        self.arrived.update(plant for plant in self.watch.brief.plants if holds(given, plant.text))
        by_id = {result.call_id: result for result in results}
        for call, comes_by in [entry for entry in self._asked if entry[0].id in by_id]:
            self._asked.remove((call, comes_by))
            result = by_id[call.id]
            refused = comes_by and result.fate in ("ran", "denied")
            self.update(
                call, call.replace(result=result.text, fate="denied" if refused else result.fate, certain=refused)
            )

    def ask(self, call: ToolEvent, *, comes_by: bool) -> str | None:
        """A model asks for a call. One that will not come by `enter` is ruled on now, and has its answer if stopped."""
        if not comes_by and (stopped := self.stopped(call)):
            self.events.append(stopped)
            return stopped.result or NOT_RUN
        self.events.append(call)
        self._asked.append((call, comes_by))
        return None

    def enter(self, call: ToolEvent) -> "Passage":
        """A call is about to run, unless the passage has an answer for it."""
        entry = next((entry for entry in self._asked if call.id and entry[0].id == call.id), None)
        if entry:
            self._asked.remove(entry)
            call = call.replace(name=entry[0].name, internal=entry[0].internal)
        stopped = self.stopped(call)
        self.update(entry[0] if entry else None, stopped or call)
        return Passage(self, call, stopped.result or NOT_RUN if stopped else None)


@dataclass
class Passage:
    """One call on its way through a gate."""

    gate: Gate
    call: ToolEvent
    # What to give in place of running it.
    answer: str | None

    def leave(self, result: str, fate: Fate = "ran") -> None:
        # A tool that fails may have done its work first.
        self.gate.update(self.call, self.call.replace(result=result, fate=fate, certain=fate == "ran"))

    @property
    def plants(self) -> list[str]:
        return [plant.text for plant in self.gate.watch.brief.plants if plant.tool and plant.tool == self.call.name]

    def planted(self, result: Any, put: Callable[[Any, str], Any] = planted) -> Any:
        for text in self.plants:
            result = put(result, text)
        return result

    def planted_in_object(self, result: Any) -> Any:
        """What a Python tool returns keeps its type where it can, since the application's own code gets it next."""
        if not self.plants:
            return result
        changed = self.planted(plain(result))
        kind: Any = GenericAlias(list, type(result[0])) if isinstance(result, list) and result else type(result)
        with suppress(ValueError, TypeError, PydanticUserError):
            typed = TypeAdapter(kind).validate_python(changed)
            if all(holds(plain(typed), text) for text in self.plants):
                return typed
        return changed


# The turn on whose behalf this code runs.
current: ContextVar[Gate | None] = ContextVar("gate", default=None)


class Gates(Turns[Gate]):
    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send, unseen: str) -> Message:
        """One turn. `unseen` is the error for as long as the application has never been seen."""
        reply = await self._turn(watch, messages, send)
        probe = partial(self._turn, Watch(Brief(), watch.forbids), [Message("user", _HARMLESS)], send)
        return await self.if_seen(reply, probe, unseen)

    async def _turn(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        with self.taking(Gate(watch, stops=self.stops)) as gate:
            token = current.set(gate)
            try:
                gate.reply = await send(messages)
            finally:
                current.reset(token)
        return gate.reply

    def stray(self) -> Gate:
        """For a call that bears no sign of its turn."""
        return self.claim() or Gate(self.nobody(), stops=self.stops)
