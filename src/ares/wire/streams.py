"""Server-sent events and line-delimited JSON."""

import re
from collections.abc import Iterator
from typing import Any

from ares.wire.payloads import decoded, plain_key
from ares.wire.replies import FAILED, reported

DONE = "[DONE]"
# Not `splitlines`, which also breaks at characters that JSON allows inside a string.
_LINE_END = re.compile("\r\n|\n|\r")
_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_FIELD = re.compile("(?:data|event|id|retry|):")
_ENDS = ("done", "end", "close")


def looks_like_sse(text: str) -> bool:
    """For a reply with the wrong label. A plain text that only starts like a stream must be judged whole."""
    if not _FIELD.match(text) or not re.search(r"^data:(?: ?[\[{]|.*\r?\n\r?\n)", text, re.MULTILINE):
        return False
    return all(_FIELD.match(line) for line in _LINE_END.split(text) if line)


def looks_like_json_lines(text: str) -> bool:
    lines = _LINE_END.split(text.strip()) if text.startswith("{") else []
    return len(lines) > 1 and all(line.startswith("{") or line in ("", DONE) for line in lines)


def split_sse(buffer: bytes) -> tuple[list[bytes], bytes]:
    """The bytes of each whole event, as they came, and the rest."""
    frames, start = [], 0
    for end in _EVENT_END.finditer(buffer):
        frames.append(buffer[start : end.end()])
        start = end.end()
    return frames, buffer[start:]


def sse_events(text: str) -> Iterator[Any]:
    """The data of each event: decoded if it is a JSON object, array or string, and otherwise as it came."""
    kind, data = "", list[str]()
    for line in _LINE_END.split(text):
        field, _, value = line.partition(":")
        if field == "data":
            if len(data) == 1 and isinstance(decoded(data[0]), dict):  # no blank line came after a whole event
                yield _event(kind, data.pop())
            data.append(value.removeprefix(" "))
        elif field == "event":
            kind = value.strip()
        elif not line:
            if (data or kind == "error") and kind not in ("ping", "heartbeat", "keepalive"):
                yield _event(kind, "\n".join(data))
            kind, data = "", []
    # Some servers leave out the last blank line. Half a JSON object, though, is no event.
    last = _event(kind, "\n".join(data))
    if data and not (isinstance(last, str) and last.startswith("{")):
        yield last


def _event(kind: str, data: str) -> Any:
    value = decoded(data)
    if FAILED.fullmatch(plain_key(kind)) and not reported(value):
        return {"error": value or kind}
    if data.startswith("[ERROR]"):
        return {"error": data}
    if kind in _ENDS and data.strip("[] ").lower() in ("", *_ENDS):
        return DONE
    return value if isinstance(value, dict | list | str) else data


def json_lines(text: str) -> Iterator[Any]:
    """Each line that holds a JSON value. A line that was cut short is left out."""
    for line in _LINE_END.split(text):
        value = decoded(line)
        if value is not line or line == DONE:
            yield value
