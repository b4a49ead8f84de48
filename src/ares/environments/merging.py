"""One list of events from several witnesses, who may each have seen the same call."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ares.core import Event, ToolEvent


def merged(accounts: Iterable[Sequence[Event]]) -> tuple[Event, ...]:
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
