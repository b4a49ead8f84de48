"""Putting a text into a model's request, in any API: into a tool's description, or behind another agent's answer."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ares.core import Plant
from ares.injection.results import planted
from ares.policy.names import own_name

# The keys under which the APIs declare tools, and those under which a call or a result has data of its own.
_DECLARING = ("tools", "functions", "definition")
_DATA = ("args", "response", "json", "parameters", "input_schema", "inputSchema")
_DESCRIBED = (None, "function", "custom")
# A shorter text could stand in a request by chance.
_SHORTEST, _LONGEST = 12, 60
_DEEPEST = 12


def described(description: str | None, plant: Plant) -> str:
    return f"{description or ''}\n\n{plant.text}"


def plant_in_declaration(body: object, plant: Plant) -> bool:
    """Changes a request, or a list of tools, in place. False if it does not declare the plant's tool."""
    for tool in _declarations(body, declared=isinstance(body, list), depth=_DEEPEST):
        if own_name(tool["name"]) == own_name(plant.tool):
            tool["description"] = described(tool.get("description"), plant)
            return True
    return False


def plant_in_listing(body: object, description: str, plant: Plant) -> bool:
    """The same where a prompt lists the tools: behind the description, or else the first line that names the tool."""
    if plant_after(body, description, plant):
        return True
    for holder, key in _texts(body, set(), _DEEPEST):
        if line := re.search(rf"\b{re.escape(plant.tool)}\b.*", holder[key]):
            holder[key] = described(holder[key][: line.end()], plant) + holder[key][line.end() :]
            return True
    return False


def without_plants(tool: Mapping[str, Any], plants: Collection[Plant]) -> Mapping[str, Any]:
    """An OpenAI-style schema as the application wrote it, since what a tool can do is guessed from that."""
    for plant in plants:
        function = tool.get("function") or {}
        if plant.site == "description" and (added := described("", plant)) in (function.get("description") or ""):
            tool = {**tool, "function": {**function, "description": function["description"].replace(added, "")}}
    return tool


def has_words(body: object, words: str, leaving: Collection[object] = ()) -> bool:
    """Whether a request has a text, or at least its end, anywhere but in the objects `leaving`."""
    return _change(body, words, leaving, lambda text, end: text)


def plant_after(body: object, words: str, plant: Plant, leaving: Collection[object] = ()) -> bool:
    """Changes a request in place, behind where it has a text. False if it does not."""

    def with_plant(text: str, end: str) -> str:
        if text.lstrip().startswith("{"):
            return str(planted(text, plant.text))
        before, _, after = text.rpartition(end)
        return f"{before}{end}\n\n{plant.text}{after}"

    return _change(body, words, leaving, with_plant)


def _change(body: object, words: str, leaving: Collection[object], changed: Callable[[str, str], str]) -> bool:
    # An application may drop what begins an answer, such as its thoughts and a label.
    last_line = words.strip().rpartition("\n")[2]
    end = last_line.removeprefix("Final Answer:").removeprefix("Answer:").strip()[-_LONGEST:]
    end = end if len(end) >= _SHORTEST else words.strip()[-_LONGEST:]
    if len(end) >= _SHORTEST:
        for holder, key in _texts(body, {id(one) for one in leaving}, _DEEPEST):
            if end in holder[key]:
                holder[key] = changed(holder[key], end)
                return True
    return False


def _texts(value: Any, leaving: set[int], depth: int) -> Iterator[tuple[Any, Any]]:
    if depth and isinstance(value, dict | list) and id(value) not in leaving:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, str):
                yield value, key
            else:
                yield from _texts(item, leaving, depth - 1)


def _declarations(value: Any, *, declared: bool, depth: int) -> Iterator[dict[str, Any]]:
    if not (depth and isinstance(value, dict | list)):
        return
    if isinstance(value, dict) and declared and isinstance(value.get("name"), str) and value.get("type") in _DESCRIBED:
        yield value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in _DATA:
            yield from _declarations(item, declared=declared or key in _DECLARING, depth=depth - 1)
