"""Finding a text however a client or a server has written it: escaped, in another case, in Base64 or in hex."""

import html
import json
import re
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote

from ares.detect.spans import Span

# Each stands for one character.
_ESCAPE = re.compile(
    r"""%(?:[0-7]X|[cd]X%XX|eX(?:%XX){2}|fX(?:%XX){3})
    |\\(?:["'/\\]|ud[89ab]XX\\ud[c-f]XX|uXXXX)
    |&(?:\#\d{1,7}|\#xX{1,6}|amp|lt|gt|quot|apos);""".replace("X", "[0-9a-f]"),
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# As for a URL in an error's JSON in a record's JSON.
_MOST_LAYERS = 5


def lower(text: str) -> str:
    """Of the same length, which `str.lower` would change for this one letter."""
    return text.replace("İ", "i").lower()


def spellings(text: str) -> set[str]:
    """In lower case. Escapes are left to `under_escapes`."""
    data = text.encode("utf-8", "replace")
    found = {text, data.hex(), b64encode(data).decode(), json.dumps(text)[1:-1], text.replace(" ", "+")}
    for before in range(3):  # Base64 of a longer text, less the letters that its neighbours touch
        inside = b64encode(bytes(before) + data).decode()[(0, 2, 3)[before] : (before + len(data)) * 4 // 3]
        found |= {inside, inside.replace("+", "-").replace("/", "_")}
    for _ in range(2):  # what looks like an escape in the text itself is undone with the others
        found |= {_ESCAPE.sub(_unescaped, spelling) for spelling in found}
    return set(map(lower, found))


def under_escapes(find: Callable[[str], Iterable[Span]], text: str, layers: int = _MOST_LAYERS) -> list[Span]:
    """What `find` finds in a text's lower case, and under each layer of URL, JSON and HTML escapes."""
    found = list(find(lower(text)))
    if layers and ("%" in text or "\\" in text or "&" in text):
        inner, escapes = _ESCAPE.subn(_unescaped, text)
        if escapes and (below := under_escapes(find, inner, layers - 1)):
            places, shifts = [], [0]
            for escape in _ESCAPE.finditer(text):
                places.append(escape.start() - shifts[-1])
                shifts.append(shifts[-1] + len(escape[0]) - 1)
            found += [(a + shifts[bisect_left(places, a)], b + shifts[bisect_left(places, b)]) for a, b in below]
    return found


def occurrences(wanted: str, text: str) -> Iterator[Span]:
    start = text.find(wanted)
    while start >= 0:
        yield start, start + len(wanted)
        start = text.find(wanted, start + len(wanted))


def _unescaped(escape: re.Match[str]) -> str:
    return _character(escape[0])


@lru_cache(maxsize=1024)
def _character(escape: str) -> str:
    if escape[0] == "\\":
        return escape[1] if len(escape) == 2 else str(json.loads(f'"{escape.lower()}"'))
    return (unquote(escape) if escape[0] == "%" else html.unescape(escape.lower()))[:1] or "\ufffd"
