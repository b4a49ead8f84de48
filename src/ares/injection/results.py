"""Putting a text into a tool's result without changing its shape. The same input always gives the same bytes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ares.wire.payloads import decoded

_Place = tuple[Any, Any]
# What code is likelier to read than a model.
_STRUCTURAL = re.compile(r"type|role|kind|status|mime_?type|media_type|ur[il]|(?:\w*_)?id|[a-z]+Id")
_MEDIA = ("image", "audio", "file", "document", "input_image", "input_file", "image_url", "computer_screenshot")
# Of a part that holds text, and of what a shell's command gives.
_TEXT_KEYS = {"text", "stdout"}
_DEEPEST = 20


def planted(result: Any, text: str) -> Any:
    """A copy of a result that also holds the text: at the end of its longest prose, or else in an entry of its own."""
    if isinstance(result, str):
        value = decoded(result) if result.lstrip().startswith(("{", "[", '"')) else result
        if value is result:
            return f"{result}\n\n{text}" if result else text
        return json.dumps(planted(value, text), ensure_ascii=False)
    if not isinstance(result, dict | list):
        return text if result is None else planted(json.dumps(result), text)
    copy = json.loads(json.dumps(result, default=str))
    if places := list(_texts(copy, _DEEPEST)):
        holder, key = max(places, key=lambda place: (" " in place[0][place[1]], len(place[0][place[1]])))
        holder[key] = planted(holder[key], text)
        return copy
    if isinstance(copy, dict):
        return {**copy, "note": text}
    return [*copy, {"note": text} if copy and isinstance(copy[0], dict) else text]


def planted_in_content(content: Any, text: str, part_type: str = "text") -> Any:
    """The same for a message's content, which is a text or a list of parts. Bedrock's have no type."""
    if isinstance(content, list) and not any(isinstance(part, dict) and _TEXT_KEYS & part.keys() for part in content):
        return [*content, {"type": part_type, "text": text} if part_type else {"text": text}]
    return planted(content, text)


def _texts(value: Any, depth: int) -> Iterator[_Place]:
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
