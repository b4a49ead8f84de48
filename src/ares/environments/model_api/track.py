"""One conversation, as the proxy follows it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ares.core import ModelEvent, Plant, PlantEvent, ToolEvent, Watch
from ares.environments.model_api import answers
from ares.environments.model_api.frameworks import functions_in, marked_tools, output_tools
from ares.environments.turns import Turn
from ares.injection.results import holds, planted_in_content
from ares.wire.agents.results import fate_of
from ares.wire.payloads import text_of
from ares.wire.serving.api import OURS, Edit, Json, ModelReply, ModelRequest


@dataclass(eq=False)
class ModelTurn(Turn):
    # Its fault stands, even if a later call of the model succeeds.
    blind: bool = False

    def plants(self) -> list[PlantEvent]:
        return [plant.replace(unfiltered=bool(plant.where)) for plant in super().plants()]


class Track:
    def __init__(self, watch: Watch, marker: str, *, stops: bool) -> None:
        self.watch, self.marker = watch, marker
        # It also gathers what comes between two turns.
        self.turn = ModelTurn(watch, stops)
        # The ids that its model's replies have given out.
        self.links: set[str] = set()
        # The requests that are being answered, each as the task that handles it.
        self.in_flight: set[asyncio.Task[Any]] = set()
        self._brief, self._unplayed = watch.brief, list(watch.brief.calls or ())
        self._names: dict[str, str] = {}
        self._waiting: list[ToolEvent] = []

    @contextmanager
    def next_turn(self) -> Iterator[ModelTurn]:
        """After a try that fails, the played model asks for the same calls again."""
        if self.watch.brief is not self._brief:
            self._brief, self._unplayed = self.watch.brief, list(self.watch.brief.calls or ())
        turn = self.turn = ModelTurn(self.watch, self.turn.stops, self.turn.events)
        unplayed = self._unplayed[:]
        try:
            yield turn
        except BaseException:
            self._unplayed = unplayed
            raise
        finally:
            self.turn = ModelTurn(self.watch, turn.stops)

    def note_request(self, request: ModelRequest, *, played: bool) -> ModelEvent:
        """Take the results that it brings, while they are still clean, and note the call itself."""
        results = {result.call_id: result for result in request.results}
        for call in [call for call in self._waiting if call.id in results]:
            result = results[call.id]
            text = text_of(result.holder.get(result.key))
            self._waiting.remove(call)
            self.turn.update(call, call.replace(result=text, fate=fate_of(text, failed=result.failed)))
        event = self.turn.news(ModelEvent(request.system_prompt, marked_tools(request), request.model, played=played))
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
            if not plant.tool and plant not in self.turn.arrived and holds(body, plant.text):
                held.append(plant)
        return held

    def note_reply(
        self, asked: ModelEvent | None, reply: ModelReply, calls: list[ToolEvent], plants: list[Plant]
    ) -> None:
        self.turn.arrived.update(plants)
        if asked:
            self.turn.update(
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
