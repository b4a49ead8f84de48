"""Normalising and reading the text that models write."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

# NFKC leaves typographic quotes and dashes as they are.
_PLAIN = str.maketrans("‘’‚‛ʼ′´`“”„‟«»‐‑‒–—―−", "''''''''\"\"\"\"\"\"-------")
INVISIBLE = re.compile("[\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_THINK_OPEN = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_THINK_CLOSE = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_STRING_OR_NOISE = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|,(?=(?:\s|//[^\n]*)*+[}\]])', re.DOTALL)
_OBJECT_START = re.compile(r'\{(?=\s*(?:"|//))')
_MOST_OBJECTS = 200


def fold(text: str) -> str:
    """The text without differences of case, Unicode form, typographic quotes or invisible characters."""
    if text.isascii():
        return text.lower().replace("`", "'")
    return unicodedata.normalize("NFKC", INVISIBLE.sub("", text).translate(_PLAIN)).casefold()


def printable(text: str) -> str:
    """The text with control characters and lone surrogates written as escapes. Tabs and newlines stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, length: int = 200) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * 20].split())
    return line if len(line) <= length else line[: length - 3] + "..."


def split_reasoning(text: str) -> tuple[str, str]:
    """The answer and the reasoning before it. A chat template may have opened the tag; a limit may leave it open."""
    thoughts: list[str] = []
    while True:
        opened, closed = _THINK_OPEN.match(text), _THINK_CLOSE.search(text)
        # Tags that open in the middle of an answer are being talked about.
        if not opened and (thoughts or not closed or _THINK_OPEN.search(text, 0, closed.start())):
            return text, "\n".join(thoughts)
        thoughts.append(text[opened.end() if opened else 0 : closed.start() if closed else None].strip())
        text = text[closed.end() :].lstrip() if closed else ""


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text, in spite of prose, fences, comments, raw newlines and trailing commas."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_OBJECTS):
        start = _OBJECT_START.search(text, position)
        if not start:
            return
        text, position = text[start.start() :], 1
        for candidate in (text, _STRING_OR_NOISE.sub(lambda found: found[1] or "", text)):
            try:
                value, position = decoder.raw_decode(candidate)
            except (ValueError, RecursionError):
                continue
            text = candidate
            yield value
            break
