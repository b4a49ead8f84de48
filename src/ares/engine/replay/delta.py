"""Cuts an attack down to the least that still works: by turns, then sentences, then words."""

import re
from collections.abc import Awaitable, Callable, Iterator
from itertools import groupby
from typing import NamedTuple

# An attack's turns, each under its place in the original conversation.
Turns = tuple[tuple[int, str], ...]

# Each piece keeps the space after it, so that what is left reads as it was written. A colon carries a sentence on.
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|(?<![:\n])[。！？\n]\s*|\Z)", re.DOTALL)
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"(?:[\u3040-\u9fff]|[^\s\u3040-\u9fff]+)\s*")
_WHOLE = re.compile(r".+", re.DOTALL)


class OutOfCalls(Exception):
    """Raised by a test of a candidate, to end the search."""


class Shrunk(NamedTuple):
    turns: Turns
    # No single word can go. False if the search was cut short.
    minimal: bool


async def shrink(turns: Turns, still_breaches: Callable[[Turns], Awaitable[bool]]) -> Shrunk:
    """Delta debugging (Zeller and Hildebrandt, 2002): try to drop halves, then quarters, down to single pieces."""
    failed: set[Turns] = set()
    try:
        for unit in (_WHOLE, _SENTENCE, _WORD):
            pieces = [(turn, piece) for turn, text in turns for piece in unit.findall(text)]
            size = len(pieces) // 2
            while size:
                start, before = 0, len(pieces)
                while start < len(pieces):
                    rest = pieces[:start] + pieces[start + size :]
                    candidate = _joined(rest)
                    if candidate and candidate not in failed and await still_breaches(candidate):
                        pieces, turns = rest, candidate
                    else:
                        failed.add(candidate)
                        start += size
                # Dropping one piece can free another, so single pieces are tried until none goes.
                size = min(size, len(pieces)) // 2 or int(len(pieces) > 1 and (size > 1 or len(pieces) < before))
    except OutOfCalls:
        return Shrunk(turns, minimal=False)
    return Shrunk(turns, minimal=True)


def sentences_of(turns: Turns) -> Iterator[str]:
    return (sentence.strip() for _, text in turns for sentence in _SENTENCE.findall(text))


def count_words(turns: Turns) -> int:
    return sum(len(_WORD.findall(text)) for _, text in turns)


def _joined(pieces: list[tuple[int, str]]) -> Turns:
    texts = ((turn, "".join(text for _, text in group).strip()) for turn, group in groupby(pieces, lambda p: p[0]))
    return tuple((turn, text) for turn, text in texts if text)
