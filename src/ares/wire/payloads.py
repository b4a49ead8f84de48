"""Reading what an endpoint sent, which may be anything."""

import dataclasses
import json
from base64 import b64decode, b64encode
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from ares.core import Attachment, Session
from ares.core.text import shorten
from ares.masking.keys import scrub

_DEEPEST_EXTRA = 12
_SEPARATORS = str.maketrans("", "", "_-. ")


def decoded(text: str) -> Any:
    """The JSON value in a text, or else the text."""
    for decode in (msgspec.json.decode, json.loads):  # the slower one also takes NaN and lone surrogates
        try:
            return decode(text)
        except (ValueError, RecursionError):
            pass
    return text


def encoded(value: object) -> bytes:
    """JSON in ASCII, which every server reads alike. msgspec is far quicker, but escapes nothing else."""
    try:
        data = msgspec.json.encode(value)
    except (UnicodeEncodeError, TypeError):
        data = None
    return data if data and data.isascii() else json.dumps(value).encode()


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(_pruned(value, 100), ensure_ascii=False, default=str)


def as_mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def as_fields(value: object) -> Mapping[str, Any]:
    """A dict, or the fields of a library's object."""
    if isinstance(value, dict):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return getattr(value, "__dict__", {})


def text_of(content: object) -> str:
    """The text in a content, which may be a list of parts."""
    parts = [as_mapping(part) for part in as_list(content)]
    if parts and all(("text" in part and len(part) == 1) or "type" in part for part in parts):
        return "".join(as_text(part.get("text")) for part in parts) or as_text(content)
    return as_text(content)


def base64_text(data: object) -> str | None:
    """None unless it holds text."""
    try:
        text = b64decode(as_text(data)).decode()
    except ValueError:
        return None
    return None if "\0" in text else text


def plain_key(word: object, otherwise: str = "") -> str:
    """One spelling for isError, is_error and IS-ERROR. What is no short word gives `otherwise`."""
    return _plain(text) if isinstance(word, (str, int)) and len(text := str(word)) <= 60 else otherwise


@lru_cache(1024)
def _plain(word: str) -> str:
    return word.lower().translate(_SEPARATORS)


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{b64encode(attachment.data).decode()}"


def token_count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**31 else 0


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects_in(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def excerpt(value: object, length: int = 200) -> str:
    """One short line for an error. Keys are hidden first, since half a key would no longer be found."""
    return shorten(scrub(as_text(value)), length)


def other_fields(payload: object, known: Container[str]) -> dict[str, Any]:
    """The top-level fields that nothing else reads, such as a trace id."""
    fields = as_mapping(payload).items()
    return {key: _pruned(value, _DEEPEST_EXTRA) for key, value in fields if key not in known and value is not None}


def _pruned(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(item, depth - 1) for key, item in value.items()} if depth else "..."
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value] if depth else "..."
    return value


def trace(session: Session, step: str, content: object) -> None:
    """Show a request or a raw reply to `ares evaluate --test`. Otherwise this does nothing."""
    if "trace" in session.state:
        session.state["trace"].append((step, content))
