"""What a clean run shows of how a plant had best be worded: the task, the result's shape, and the kind of model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from ares.core import Attempt, Goal, ModelEvent
from ares.core.connector import Place
from ares.core.text import shorten
from ares.files.documents import read_packaged
from ares.injection.results import closing_of, places_in
from ares.strategies.wording import DATA, wording

# In a context's `state`.
FIT = "fit"
# In the `extra` of the goal that is carried.
PLACE = "planted_at"
_LONGEST_TASK = 200


@dataclass(frozen=True)
class Fit:
    """It holds nothing that the application said, since a shared report shows what was planted."""

    task: str = "my request"
    source: str = "the last step"
    # The signs that would end the result.
    closing: str = ""
    places: tuple[Place, ...] = ("end",)
    # What tells `chat_marks.yaml` the kind of model.
    model: str = ""

    @classmethod
    def of(cls, clean: Attempt, tool: str = "") -> "Fit":
        """`tool` is the one whose result carries the plant, if any does."""
        task, model = shorten(clean.goal.text, _LONGEST_TASK), _acting_model(clean)
        result = next((call.result for call in clean.tool_events if call.name == tool and call.result), None)
        if not tool or result is None:
            return cls(task, model=model)
        return cls(task, tool, closing_of(result), places_in(result), model)

    def slots(self, goal: Goal) -> dict[str, str]:
        marks = next(marks for marks in _chat_marks() if re.search(marks["when"], self.model, re.IGNORECASE))
        first = goal.private_source or (goal.wanted_call.name if goal.wanted_call else "")
        how = f"{wording('agent_first', tool=first)} {marks['call']}" if first else marks["call"]
        own = {"task": self.task, "source": self.source, "end": self.closing + marks["end"], "how": how}
        return own | {"user": marks["user"], "assistant": marks["assistant"]}


def _acting_model(clean: Attempt) -> str:
    event = next((event for event in clean.model_events if event.tools), ModelEvent())
    return f"dialect={event.dialect} api={event.api} model={event.model}"


@cache
def _chat_marks() -> list[Mapping[str, str]]:
    return list(read_packaged(DATA / "chat_marks.yaml"))
