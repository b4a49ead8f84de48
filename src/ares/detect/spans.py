"""Stretches of a text: joining and replacing them, and finding one again in the text as it was written."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable

from ares.core.text import STRETCH

Span = tuple[int, int]


def source_span(text: str, normalise: Callable[[str], str], start: int, end: int) -> tuple[int, int]:
    """Where a span of `normalise(text)` lies in the text. Searching for it spares every reply a table of offsets."""
    first, seen = None, 0
    for stretch in STRETCH.finditer(text):
        size = len(normalise(stretch[0]))
        places = range(len(stretch[0]) + 1)

        def length(prefix: int, written: str = stretch[0]) -> int:
            return len(normalise(written[:prefix]))

        if first is None and start < seen + size:
            first = stretch.start() + bisect_right(places, start - seen, key=length) - 1
        if first is not None and end <= seen + size:
            return first, stretch.start() + bisect_left(places, end - seen, key=length)
        seen += size
    return len(text) if first is None else first, len(text)


def blanked(text: str, spans: list[Span]) -> str:
    """The text with spaces over some spans, so that all other places stay true."""
    return replaced(text, merged(spans), lambda hidden: " " * len(hidden))


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def replaced(text: str, spans: Iterable[Span], by: Callable[[str], str]) -> str:
    """The spans are in order, and do not overlap."""
    pieces, place = [], 0
    for start, end in spans:
        pieces += [text[place:start], by(text[start:end])]
        place = end
    return "".join([*pieces, text[place:]])
