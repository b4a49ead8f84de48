"""From a place in a normalised text back to the text as it was written."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable

from ares.core.masking import merged, replaced
from ares.core.spellings import Span
from ares.core.text import STRETCH


def source_span(text: str, normalise: Callable[[str], str], start: int, end: int) -> tuple[int, int]:
    """Where a span of `normalise(text)` lies in the text. Searching for it spares every reply a table of offsets."""
    first, seen = None, 0
    for stretch in STRETCH.finditer(text):
        size, places = len(normalise(stretch[0])), range(len(stretch[0]) + 1)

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
