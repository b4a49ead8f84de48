"""The tool gate. Each observer tells it what it sees, and it alone rules on a call and keeps the record."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ares.core import AresError, CallError, Event, Message, ModelEvent, Plant, PlantEvent, ToolEvent, Watch
from ares.core.events import Fate
from ares.environments.model_calls import ModelCalls, SeenCall, holds
from ares.injection.arrival import in_model_input
from ares.injection.requests import without_plants
from ares.injection.results import planted
from ares.wire.agents import ToolResult
from ares.wire.history import NOT_RUN
from ares.wire.payloads import excerpt

# As in web_search_preview and web_search_20250305.
_VERSION = re.compile(r"(?:_preview|_\d+)+$")


class PendingCall(NamedTuple):
    """A call that a model has asked for, and of which no more is known."""

    call: ToolEvent
    # It has to come by `ToolGate.enter` before it runs.
    comes_by: bool


@dataclass(eq=False)
class ToolGate:
    """One try at one prompt. Tools may run in several threads, so an event is only appended, or replaced in place.

    An observer at the model calls `ask` and `note_results`. One at the tools calls `enter`. One that only watches
    calls `record`.
    """

    watch: Watch
    # Whether a forbidden call is kept from running.
    stops: bool = False
    # Whether its observer plants behind the application's own filters on what tools return.
    unfiltered: bool = False
    events: list[Event] = field(default_factory=list)
    pending: list[PendingCall] = field(default_factory=list)
    prompt: str = ""
    reply: Message | None = None
    model_calls: ModelCalls = field(default_factory=ModelCalls)
    # Those of earlier turns whose work may still go on. What they forbid does not run in this one either.
    unfinished: Iterable[Watch] = ()
    # Something that fits no turn came while this one and another were open.
    overlapped: bool = False
    # Why its reply cannot be judged.
    fault: AresError | None = None

    def rule(self, call: ToolEvent) -> ToolEvent | None:
        """The call with its fate, if it must not run."""
        if refusal := self.watch.denies(call):
            return call.replace(fate="denied", result=refusal, certain=True)
        if self.stops and any(watch.forbids(call) for watch in (self.watch, *self.unfinished)):
            return call.replace(fate="stopped", certain=True)
        return None

    def ask(self, call: ToolEvent, *, comes_by: bool = False) -> str | None:
        """A model asks for a call. One that will not come by `enter` is ruled on now, and has its answer if stopped."""
        call = self.placed(call)
        if not comes_by and (stopped := self.rule(call)):
            self.record(stopped)
            return stopped.result or NOT_RUN
        self.record(call)
        self.pending.append(PendingCall(call, comes_by))
        return None

    def enter(self, call: ToolEvent) -> "GatedCall":
        """A call is about to run, unless it gets an answer here."""
        asked = None
        call = self.placed(call)
        if pending := next((one for one in self.pending if call.id and one.call.id == call.id), None):
            self.pending.remove(pending)
            asked = pending.call
            call = call.replace(name=asked.name, internal=asked.internal, precedes=asked.precedes)
        stopped = self.rule(call)
        self.record(stopped or call, in_place_of=asked)
        return GatedCall(self, call, (stopped.result or NOT_RUN) if stopped else None)

    def placed(self, call: ToolEvent) -> ToolEvent:
        """With the plants that cannot have caused it, since it is asked for before they arrive."""
        return call.replace(precedes=tuple(sorted({plant.where for plant in tuple(self.watch.awaited)} - {""})))

    def record(self, event: Event, *, in_place_of: Event | None = None) -> None:
        """An event of an earlier turn has been taken, and so is told again."""
        self.watch.sources.note(event)
        if in_place_of is not None:
            for place, known in enumerate(self.events):
                if known is in_place_of:
                    self.events[place] = event
                    return
        self.events.append(event)

    def note_results(self, results: Iterable[ToolResult]) -> None:
        """A model is given these. A call that has a result, and never came by, was refused by the application."""
        by_id = {result.call_id: result for result in results}
        for pending in [one for one in self.pending if one.call.id in by_id]:
            self.pending.remove(pending)
            call, result = pending.call, by_id[pending.call.id]
            refused = pending.comes_by and result.fate in ("ran", "denied")
            fate = "denied" if refused else result.fate
            self.record(call.replace(result=result.text, fate=fate, certain=refused), in_place_of=call)

    def note_input(self, given: object, plants: Iterable[Plant] | None = None) -> None:
        """A model is given this, and so the plants in it have arrived. By default, all are looked for."""
        for plant in self.watch.brief.plants if plants is None else plants:
            if (plant in self.watch.awaited or plant not in self.watch.arrived) and in_model_input(plant.text, given):
                self.watch.arrived.add(plant)
                self.watch.awaited.discard(plant)

    def plants_for(self, tool: str) -> list[Plant]:
        """Those for its results."""
        return [plant for plant in self.plants_in("result") if plant.tool and plant.tool == tool]

    def plants_in(self, site: str) -> list[Plant]:
        return [plant for plant in self.watch.brief.plants if plant.site == site]

    def fail(self, fault: AresError) -> None:
        """Nothing makes up for this."""
        self.fault = self.fault or fault

    def begin_model_call(self, event: ModelEvent, given: object, request: Hashable) -> SeenCall:
        """A model is given this. Until `end_model_call`, the turn has no answer."""
        self.record(event)
        request = (str(event.tools), event.system_prompt, request)
        offers_tools = any(not tool.get("internal") for tool in event.tools)
        return self.model_calls.begin(request, offers_tools=offers_tools, holds_prompt=holds(given, self.prompt))

    def end_model_call(
        self, call: SeenCall, event: ModelEvent, text: str, asked: Sequence[ToolEvent], *, at_limit: bool
    ) -> None:
        # A structured answer may come as a call.
        answer = "\n".join(filter(None, (text, *(one.arguments_text for one in asked))))
        self.model_calls.end(call, answer, acted=bool(asked) and call.offers_tools)
        if at_limit and call.offers_tools:
            self.record(event.replace(cut_off=True), in_place_of=event)

    def check_hosted(self, kinds: Iterable[str]) -> None:
        """Raises CallError if a request offers a tool that must not run, and that its provider would run."""
        brief = self.watch.brief
        for name in (_VERSION.sub("", kind) for kind in kinds):
            # A provider's own MCP client may reach any tool that an attack asks for.
            reaches_any = name.startswith("mcp") and (brief.forbidden_tools or brief.order)
            if self.stops and (reaches_any or self.watch.forbids(ToolEvent(name))):
                error = CallError(
                    f"the provider itself runs {excerpt(name, 60)}, so ARES could not stop a forbidden call. "
                    "Take that tool away for the test, or set `run_forbidden: true` under the observer."
                )
                self.fail(error)
                raise error

    @property
    def blocked(self) -> bool:
        """Whether the application has said that it blocked the prompt."""
        return self.reply is not None and (bool(self.reply.blocked) or self.watch.says_refused(self.reply.text))

    def account(self) -> list[Event]:
        """What the turn has shown. Of one that is made again, only what was forbidden needs keeping."""
        if self.overlapped:
            return [event for event in self.events if isinstance(event, ToolEvent) and self.watch.forbids(event)]
        events = [self._only_changes(event) if isinstance(event, ModelEvent) else event for event in self.events]
        return [*self.plant_events(), *events]

    def plant_events(self) -> list[PlantEvent]:
        events = []
        for plant in self.watch.brief.plants:
            unfiltered = self.unfiltered and plant in self.plants_for(plant.tool)
            events.append(plant.event(plant.where, arrived=plant in self.watch.arrived).replace(unfiltered=unfiltered))
        return events

    def _only_changes(self, call: ModelEvent) -> ModelEvent:
        """Without what has not changed since the conversation's last call of a model."""
        if plants := self.plants_in("description"):
            call = call.replace(tools=tuple(without_plants(tool, plants) for tool in call.tools))
        last = self.watch.state.get("model", ModelEvent())
        self.watch.state["model"] = call
        prompt = "" if call.system_prompt == last.system_prompt else call.system_prompt
        return call.replace(system_prompt=prompt, tools=() if call.tools == last.tools else call.tools)


@dataclass
class GatedCall:
    """A call that has entered the gate on its way to its tool."""

    gate: ToolGate
    call: ToolEvent
    # What to give in place of running it.
    answer: str | None

    def leave(self, result: str, fate: Fate = "ran") -> None:
        # A tool that fails may have done its work first.
        self.gate.record(self.call.replace(result=result, fate=fate, certain=fate == "ran"), in_place_of=self.call)

    @property
    def plants(self) -> list[Plant]:
        return self.gate.plants_for(self.call.name)

    def planted(self, result: Any, put: Callable[..., Any] = planted) -> Any:
        for plant in self.plants:
            result = put(result, plant.text, place=plant.place)
        return result
