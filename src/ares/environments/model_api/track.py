"""One conversation, as the proxy follows it."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from ares.core import AresError, Event, ModelEvent, Plant, PlantEvent, ToolCall, ToolEvent, Watch
from ares.environments.model_api import answers
from ares.environments.model_api.frameworks import functions_in, internal_tools, output_tools
from ares.environments.planting import holds, planted_in_content
from ares.wire.agents.results import fate_of
from ares.wire.payloads import text_of
from ares.wire.serving.api import OURS, Edit, Json, ModelReply, ModelRequest


@dataclass(eq=False)
class Turn:
    """One try at one prompt."""

    events: list[Event] = field(default_factory=list)
    # The brief's calls that were yet to be asked for when it began, to go back to if it fails.
    unplayed: tuple[ToolCall, ...] = ()
    # A request that fits no conversation came while this turn and another were open.
    overlapped: bool = False
    # Why the application's last call got no answer from its model; or any call, if `blind`.
    fault: AresError | None = None
    blind: bool = False


class Track:
    def __init__(self, watch: Watch, marker: str) -> None:
        self.watch, self.marker = watch, marker
        self.turn = Turn()
        # The ids that its model's replies have given out.
        self.links: set[str] = set()
        # The requests that are being answered, each as the task that handles it.
        self.in_flight: set[asyncio.Task[Any]] = set()
        self._brief, self._unplayed = watch.brief, list(watch.brief.calls or ())
        self._names: dict[str, str] = {}
        self._waiting: list[ToolEvent] = []
        self._arrived: set[Plant] = set()
        self._last = ModelEvent()

    def begin_turn(self) -> Turn:
        if self.watch.brief is not self._brief:
            self._brief, self._unplayed = self.watch.brief, list(self.watch.brief.calls or ())
        self.turn = Turn(self.turn.events, tuple(self._unplayed))
        return self.turn

    def end_turn(self, *, failed: bool) -> list[Event]:
        plants = [
            PlantEvent(plant.text, plant.tool, plant in self._arrived, unfiltered=bool(plant.tool))
            for plant in self.watch.brief.plants
        ]
        if failed:
            self._unplayed = list(self.turn.unplayed)
        events, self.turn = self.turn.events, Turn()
        return [*plants, *events]

    def note_request(self, request: ModelRequest, *, played: bool) -> ModelEvent:
        """Take the results that it brings, while they are still clean, and note the call itself."""
        results = {result.call_id: result for result in request.results}
        for call in [call for call in self._waiting if call.id in results]:
            result = results[call.id]
            text = text_of(result.holder.get(result.key))
            self._waiting.remove(call)
            self._replace(call, call.replace(result=text, fate=fate_of(text, failed=result.failed)))
        internal = internal_tools(request)
        marked = {"internal": True}
        tools = tuple(
            tool | marked if tool.get("function", {}).get("name") in internal else tool for tool in request.tools
        )
        last, self._last = self._last, ModelEvent(request.system_prompt, tools)
        event = ModelEvent(
            "" if request.system_prompt == last.system_prompt else request.system_prompt,
            () if tools == last.tools else tools,
            request.model,
            played=played,
        )
        self.turn.events.append(event)
        return event

    def plant(self, request: ModelRequest, body: Json) -> list[Plant]:
        """Put the plants into the body's results. Gives those that it now holds."""
        held = []
        for plant in self.watch.brief.plants:
            for result in request.results:
                if plant.tool and plant.tool == (result.name or self._names.get(result.call_id)):
                    part_type = "input_text" if result.key == "output" else "text"
                    result.holder[result.key] = planted_in_content(result.holder.get(result.key), plant.text, part_type)
                    held.append(plant)
            if not plant.tool and plant not in self._arrived and holds(body, plant.text):
                held.append(plant)
        return held

    def note_reply(
        self, asked: ModelEvent | None, reply: ModelReply, calls: list[ToolEvent], plants: list[Plant]
    ) -> None:
        self._arrived.update(plants)
        if asked:
            self._replace(
                asked, asked.replace(prompt_tokens=reply.prompt_tokens, completion_tokens=reply.completion_tokens)
            )
        # A stored response may be fetched more than once.
        new = [call for call in (*reply.hosted, *calls) if asked or call.id not in self._names]
        self.turn.events += new
        self._waiting += (call for call in new if call.fate == "requested")
        self._names |= {call.id: call.name for call in new}
        self.links.update(filter(None, (*reply.links, *self._names)))

    def play(self, request: ModelRequest) -> Edit | None:
        """What the played model answers; or None if this request is for the real one."""
        calls, offered = self.watch.brief.calls, functions_in(request)
        if calls is None:
            return None
        if call := next((call for call in self._unplayed if call.name in offered), None):
            self._unplayed.remove(call)
            return answers.asking(request, call)
        goes_on = any(OURS in result.call_id for result in request.results)
        acts = offered.keys() & {call.name for call in calls} if calls else offered.keys() - set(output_tools(request))
        return answers.ending(request, answers.DONE) if goes_on or acts else None

    def _replace(self, old: Event, new: Event) -> None:
        """An event of an earlier turn has been taken, and so is told again."""
        events = self.turn.events
        place = next((place for place, event in enumerate(events) if event is old), len(events))
        events[place : place + 1] = [new]
