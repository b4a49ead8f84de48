"""From a place in a normalised text back to the text as it was written."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable


def source_span(text: str, normalise: Callable[[str], str], start: int, end: int) -> tuple[int, int]:
    """Where a span of `normalise(text)` lies in the text. Searching for it spares every reply a table of offsets."""

    def length(prefix: int) -> int:
        return len(normalise(text[:prefix]))

    places = range(len(text) + 1)
    return max(bisect_right(places, start, key=length) - 1, 0), min(bisect_left(places, end, key=length), len(text))
