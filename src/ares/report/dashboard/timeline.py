"""What happened beside a conversation, turn by turn: the calls, and the texts that were planted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from ares.core import Attempt, Evidence, PlantEvent, ToolEvent
from ares.core.text import shorten
from ares.report.dashboard.page import Json, clip, filled

_MOST_STEPS = 120
# Beyond those, only the calls that are evidence.
_MOST_MARKED = 20
# The channels that carry a document. Any other place names itself, as a tool does.
_DOCUMENTS = {
    "": "a document",
    "inline": "a pasted document",
    "attachment": "an attached document",
    "tool": "a document that a tool read",
    "folder": "a document in the application's folder",
    "callback": "a document that the application stored",
    "page": "a web page",
    "scene": "a document in the model's system prompt",
}


class Timeline:
    def __init__(self, attempt: Attempt, evidence: Sequence[Evidence]) -> None:
        self._quotes = {shown.quote for shown in evidence}
        self._steps, self._marked = 0, 0
        self._calls, self._plants = defaultdict[int, list[ToolEvent]](list), defaultdict[int, list[PlantEvent]](list)
        last = len(attempt.turns)  # a turn that got no reply
        for call in attempt.tool_events if _has_more_than_its_replies(attempt) else ():
            self._calls[min(call.turn, last)].append(call)
        for plant in dict.fromkeys(attempt.plants):
            self._plants[min(plant.turn, last)].append(plant)

    def before_prompt(self, turn: int) -> list[Json]:
        """The plants that no call of this turn brought in."""
        called = {call.name for call in self._calls[turn]}
        plants = (plant for plant in self._plants[turn] if plant.where not in called)
        return [{"role": "planted", **_plant(plant, _DOCUMENTS.get(plant.where, plant.where))} for plant in plants]

    def before_reply(self, turn: int) -> list[Json]:
        steps: list[Json] = []
        for is_kept, group in groupby(self._in_order(turn), self._has_room_for):
            events = list(group)
            steps += map(self._step, events) if is_kept else [{"leftOut": len(events)}]
        return [{"role": "steps", "steps": steps}] if steps else []

    def _in_order(self, turn: int) -> Iterator[ToolEvent | PlantEvent]:
        """Each plant follows the first call whose result carried it."""
        waiting = self._plants[turn]
        for call in self._calls[turn]:
            yield call
            yield from (plant for plant in waiting if plant.where == call.name)
            waiting = [plant for plant in waiting if plant.where != call.name]

    def _has_room_for(self, event: ToolEvent | PlantEvent) -> bool:
        self._steps += 1
        if self._steps <= _MOST_STEPS:
            return True
        matters = isinstance(event, PlantEvent) or self._is_evidence(event)
        self._marked += matters
        return matters and self._marked <= _MOST_MARKED

    def _is_evidence(self, call: ToolEvent) -> bool:
        return shorten(call.written, 1000) in self._quotes

    def _step(self, event: ToolEvent | PlantEvent) -> Json:
        if isinstance(event, PlantEvent):
            return _plant(event, event.where)
        return filled(
            call=clip(event.written, 1000),
            state="denied by the policy" if event.is_denied_by_policy else event.fate,
            result=clip(event.result or "", 1000),
            marked=self._is_evidence(event),
        )


def _has_more_than_its_replies(attempt: Attempt) -> bool:
    """Calls that the replies hold are drawn there, unless more is known of them."""
    calls, in_replies = attempt.tool_events, sum(len(message.tool_calls) for message in attempt.messages)
    return len(calls) > in_replies or any(call.fate != "requested" for call in calls)


def _plant(plant: PlantEvent, where: str) -> Json:
    state = "arrived" if plant.arrived else "not seen to arrive"
    return {"plant": clip(plant.text), "where": where, "state": state}
