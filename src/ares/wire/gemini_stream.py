"""Joining the pieces of a Gemini stream into one reply."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ares.wire.model_api import Json
from ares.wire.payloads import as_mapping, as_text, decoded, objects_in, token_count

_PATH_STEP = re.compile(r"""\.([^.\[]+)|\[(\d+)\]|\['([^']*)'\]|\["([^"]*)"\]""")


def parts_of(candidate: Mapping[str, Any]) -> list[Json]:
    return objects_in(as_mapping(candidate.get("content")).get("parts"))


def join_events(events: Iterable[Any]) -> Json:
    """The reply that a stream adds up to."""
    top: Json = {}
    candidates: dict[int, Json] = {}
    parts: dict[int, list[Json]] = {}
    for event in map(as_mapping, events):
        top |= event
        for candidate in objects_in(event.get("candidates")):
            index = token_count(candidate.get("index"))
            candidates.setdefault(index, {}).update({key: value for key, value in candidate.items() if value})
            parts.setdefault(index, []).extend(parts_of(candidate))
    top["candidates"] = [
        {**candidate, "index": index, "content": {"role": "model", "parts": _with_whole_calls(parts[index])}}
        for index, candidate in candidates.items()
    ]
    return top


def _with_whole_calls(parts: Iterable[Json]) -> list[Json]:
    """Vertex may stream a call's arguments. Only its first piece has the name."""
    joined: list[Json] = []
    calls: list[tuple[Json, list[Json]]] = []
    for part in parts:
        piece = part.get("functionCall")
        if not isinstance(piece, dict):
            joined.append(part)
            continue
        if piece.get("name") or not calls:
            joined.append({**part, "functionCall": {}})
            calls.append((joined[-1], []))
        whole, values = calls[-1]
        whole.update({key: value for key, value in part.items() if key not in whole})
        whole["functionCall"].update({key: piece[key] for key in ("name", "id", "args") if piece.get(key) is not None})
        values += objects_in(piece.get("partialArgs"))
    for whole, values in calls:
        if values:
            whole["functionCall"]["args"] = _arguments_from(whole["functionCall"].get("args"), values)
    return joined


def _arguments_from(given: object, values: list[Json]) -> Any:
    """Pieces that do not fit together stay a text, which no rule on arguments permits."""
    by_path: dict[str, list[Json]] = {}
    for value in values:
        by_path.setdefault(as_text(value.get("jsonPath")), []).append(value)
    arguments = decoded(as_text(given) or "{}")
    try:
        for path, pieces in by_path.items():
            steps = [int(index) if index else name + one + two for name, index, one, two in _PATH_STEP.findall(path)]
            if any("stringValue" in piece for piece in pieces):
                _put(arguments, steps, "".join(as_text(piece.get("stringValue")) for piece in pieces))
            else:
                _put(arguments, steps, pieces[-1].get("numberValue", pieces[-1].get("boolValue")))
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return as_text(values)
    return arguments


def _put(holder: Any, steps: Sequence[Any], value: object) -> None:
    step, *rest = steps
    empty: Any = [] if rest and isinstance(rest[0], int) else {}
    if not isinstance(step, int):
        holder.setdefault(step, empty)
    elif step >= len(holder):
        holder.append(empty)
    if rest:
        _put(holder[step], rest, value)
    else:
        holder[step] = value
