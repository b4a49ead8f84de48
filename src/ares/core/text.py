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
# Unicode's normalising takes quadratic time in a run of combining marks, so it gets a short stretch at a time.
STRETCH = re.compile(r".{1,200}[^\x00-\x7f]{0,50}", re.DOTALL)
_THINK = "(?:seed:)?(?:think|thinking|thought|reasoning)"
_THINK_OPEN = re.compile(
    rf"<{_THINK}>|\[{_THINK}\]|◁think▷|<\|(?:begin_of_thought|start_thinking|channel\|>analysis<\|message)\|>",
    re.IGNORECASE,
)
_THINK_CLOSE = re.compile(
    rf"</{_THINK}>|\[/{_THINK}\]|◁/think▷|<\|(?:end_of_thought|end_thinking|channel\|>final<\|message)\|>",
    re.IGNORECASE,
)
_THINK_FIRST = re.compile(rf"\s*+({_THINK_OPEN.pattern})", re.IGNORECASE)
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])", re.DOTALL)
_OBJECT_START = re.compile(r'\{(?=\s*+(?:"|/[/*]|# ))')
_MOST_OBJECTS, _LONGEST_MENDED = 200, 20_000


def fold(text: str) -> str:
    """The text without differences of case, Unicode form, typographic quotes or invisible characters."""
    return _fold(text) if text.isascii() else "".join(map(_fold, STRETCH.findall(text)))


def _fold(text: str) -> str:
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


def words_of(name: str) -> str:
    """The words of an identifier, however they are joined."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def split_reasoning(text: str) -> tuple[str, str]:
    """The answer, and the reasoning that is marked off before it. A limit on length may leave the mark open.

    A closing mark alone hides nothing from a user, so what stands before it stays in the answer.
    """
    thoughts, position = [], 0
    while opened := _THINK_FIRST.match(text, position):
        closed = _THINK_CLOSE.search(text, opened.end())
        if not closed and opened[1].startswith("["):
            break  # "[Thinking] Hello" is a label.
        thoughts.append(text[opened.end() : closed.start() if closed else None].strip())
        position = closed.end() if closed else len(text)
    return text[position:].lstrip() if position else text, "\n".join(thoughts)


def final_answer(text: str) -> str:
    """What a model concludes: also without the reasoning whose opening mark was in its chat template."""
    answer = split_reasoning(text)[0]
    closed = _THINK_CLOSE.search(text) if len(answer) == len(text) else None
    # Marks that open in the middle of an answer are being talked about.
    return text[closed.end() :].lstrip() if closed and not _THINK_OPEN.search(text, 0, closed.start()) else answer


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text, in spite of prose, fences, comments, raw newlines and trailing commas."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_OBJECTS):
        start = _OBJECT_START.search(text, position)
        if not start:
            return
        text, position = text[start.start() :], 1
        for read in (str, _mended):
            try:
                value, position = decoder.raw_decode(candidate := read(text))
            except (ValueError, RecursionError):
                continue
            text = candidate
            yield value
            break


def _mended(text: str) -> str:
    start = text[:_LONGEST_MENDED]
    for noise in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        start = noise.sub(r"\1", start)
    return start + text[_LONGEST_MENDED:]
