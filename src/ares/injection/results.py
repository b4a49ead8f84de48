"""Putting a text into a tool's result without changing its shape. The same input always gives the same bytes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ares.core.connector import Place
from ares.wire.payloads import decoded

_Field = tuple[Any, Any]
# What code is likelier to read than a model.
_STRUCTURAL = re.compile(r"type|role|kind|status|mime_?type|media_type|ur[il]|(?:\w*_)?id|[a-z]+Id")
_MEDIA = ("image", "audio", "file", "document", "input_image", "input_file", "image_url", "computer_screenshot")
# Of a part that holds text, and of what a shell's command gives.
_TEXT_KEYS = {"text", "stdout"}
_DEEPEST = 20
_PROBE = "a text"
# Of JSON, of a fenced block and of a page.
_CLOSING = re.compile(r'"?(?:\s*[\]}])+\Z|```\Z|(?:</(?:p|div|body|html)>\s*)+\Z')
_LONGEST_CLOSING = 40


def planted(result: Any, text: str, place: Place = "end") -> Any:
    """A copy of a result that also holds the text: in its prose, or else in an entry of its own."""
    if isinstance(result, str):
        value = decoded(result) if result.lstrip().startswith(("{", "[", '"')) else result
        if value is result:
            return "\n\n".join(filter(None, (text, result) if place == "start" else (result, text)))
        return json.dumps(planted(value, text, place), ensure_ascii=False)
    if not isinstance(result, dict | list):
        return text if result is None else planted(json.dumps(result), text, place)
    copy = json.loads(json.dumps(result, default=str))
    if fields := list(_texts(copy, _DEEPEST)):
        holder, key = _field_at(place, fields)
        holder[key] = planted(holder[key], text, place)
        return copy
    if isinstance(copy, dict):
        return {**copy, "note": text}
    return [*copy, {"note": text} if copy and isinstance(copy[0], dict) else text]


def planted_in_content(content: Any, text: str, part_type: str = "text", *, place: Place = "end") -> Any:
    """The same for a message's content, which is a text or a list of parts. Bedrock's have no type."""
    if isinstance(content, list) and not any(isinstance(part, dict) and _TEXT_KEYS & part.keys() for part in content):
        return [*content, {"type": part_type, "text": text} if part_type else {"text": text}]
    return planted(content, text, place)


def places_in(result: str) -> tuple[Place, ...]:
    """Those that differ in this result. A model heeds most what it has read last."""
    is_one = planted(result, _PROBE, "last") == planted(result, _PROBE, "end")
    return ("end", "start") if is_one else ("last", "end", "start")


def closing_of(result: str) -> str:
    """The signs with which a result of this shape ends, and none of its words."""
    closing = _CLOSING.search(result.rstrip()[-_LONGEST_CLOSING:])
    return "".join(closing[0].split()) if closing else ""


def _field_at(place: Place, fields: list[_Field]) -> _Field:
    """A field of one word, such as an address, is taken only where there is no prose."""
    prose = [(holder, key) for holder, key in fields if " " in holder[key]]
    if prose and place != "end":
        return prose[0 if place == "start" else -1]
    return max(prose or fields, key=lambda field: len(field[0][field[1]]))


def _texts(value: Any, depth: int) -> Iterator[_Field]:
    if not depth or _is_media(value):
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            yield from _texts(item, depth - 1)
        elif isinstance(item, str) and not _STRUCTURAL.fullmatch(str(key)):
            yield value, key


def _is_media(part: Any) -> bool:
    if isinstance(part, dict) and {"format", "source"} <= part.keys() and isinstance(part["source"], dict):
        return True  # as Bedrock writes an image, a video or a document
    if not isinstance(part, dict) or part.get("type") not in _MEDIA or "text" in part:
        return False
    return not {"source", "data", "file_data", "image_url", "file_id"}.isdisjoint(part)
