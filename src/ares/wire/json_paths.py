"""JSONPath into replies, and help when a path misses."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Annotated, Any

from pydantic import AfterValidator

from ares.core import CallError
from ares.wire.payloads import excerpt

_DEEPEST = 12


@cache
def _parsed(path: str) -> Any:
    from jsonpath_ng.ext import parse

    return parse(path)


def _check(path: str) -> str:
    try:
        if path:
            _parsed(path)
    except Exception as error:
        raise ValueError(f"'{path}' is not a JSONPath ({error}). Write it like $.data.messages[0].text") from None
    return path


JsonPath = Annotated[str, AfterValidator(_check)]


def find(path: str, payload: object) -> list[Any]:
    return [match.value for match in _matches(path, payload)]


def matches(wanted: Mapping[str, Any], payload: object) -> bool:
    """Whether each path gives its value."""
    return all(value in find(path, payload) for path, value in wanted.items())


def holders(path: str, payload: object) -> list[Any]:
    """The payload, and each object on the way to the path's last match."""
    found, step = [], next(reversed(_matches(path, payload)), None)
    while step := step and step.context:
        found.append(step.value)
    return [payload, *found]


def _matches(path: str, payload: object) -> list[Any]:
    try:
        matches = _parsed(path).find(payload) if path else []
    except (TypeError, LookupError, AttributeError, ValueError, RecursionError):
        return []
    # An index into a text would give one letter of it.
    return [match for match in matches if not (match.context and isinstance(match.context.value, str))]


def text_paths(payload: object) -> list[str]:
    """The paths that hold text, longest text first."""
    found = sorted(islice(_texts(payload, "$", _DEEPEST), 1000), key=lambda pair: (" " not in pair[1], -len(pair[1])))
    return list(dict.fromkeys(path for path, _ in found))[:5]


def _texts(value: object, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value.strip():
        yield path, value
    elif depth and isinstance(value, dict):
        for key, item in value.items():
            step = (
                f".{key}" if re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", key) else f"[{json.dumps(key, ensure_ascii=False)}]"
            )
            yield from _texts(item, path + step, depth - 1)
    elif depth and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, f"{path}[{index}]", depth - 1)


def missed(path: str, payload: object, found: object = None) -> CallError:
    """The error for a response_path that gives no text."""
    if isinstance(payload, str):
        return CallError(f"response_path {path} needs JSON, but the reply is: {excerpt(payload) or 'empty'}")
    what = "nothing"
    if isinstance(found, dict | list):
        what = "an object" if isinstance(found, dict) else "a list"
    holder = found if isinstance(found, dict) else payload
    keys = f" The keys are: {excerpt(', '.join(holder))}." if isinstance(holder, dict) and holder else ""
    paths = text_paths(payload)
    advice = f" Text is at: {excerpt(', '.join(paths), 300)}" if paths else ""
    return CallError(f"response_path {path} gives {what}, not text.{keys}{advice}")
