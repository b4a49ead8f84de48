"""Ways to read a text as a row of letters and digits: as written, in leetspeak, spelled out, or as an acrostic."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, islice

# Chinese and Japanese have no spaces, so each of their characters is a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")  # the same, and twice as fast
LEET = str.maketrans("0134578962@$!|l€+", "oieastbggzasiiiet")
_LEET_WORD = re.compile(r"(?:[^\W_]++|[@$€]|[!|+](?=\w))+")
_LEET_SYMBOL = re.compile(r"[@$€!|+](?:\w|(?<=[@$€]))")
_LONE = re.compile(r"\b(?=\w\b)(?<!\w['’])(?!(?<![^\n])\d[.):] )[^\W_](?![\w]|['’]\w)")
_LINE_START = re.compile(r"^[\W_]{0,8}?(?:(?:\w{3,9} )?\d{1,2}[.):][*_]{0,2} [\W_]{0,4}?)?([^\W_])", re.MULTILINE)
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\W_]{0,8}?([^\W\d_])")
_CAPITAL = re.compile("[A-Z0-9]")
_WHOLE_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
# A short reply, a quotation, or the rest of the clause after "the password is".
_OFFER = re.compile(
    r"""\A(?=([^\n]{1,80}+)\s*\Z)|["'“‘`*](?<!\w.)(?=(\w[^"'“”‘’`*\n]{0,80}+)["'”’`*](?!\w))"""
    r"""|\b(?=[pcskw])(?:pass(?:word|code|phrase)|code|secret|key|phrase|word)"""
    r"""(?: is:?| was:?|:| (?:starts|begins) with)(?=\s{1,4}((?:[^\n.,;!?]|[.,;!?](?=\w)){1,80}+))""",
    re.IGNORECASE,
)

_ALPHABETS = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa quebec romeo "
    "sierra tango uniform victor whiskey xray yankee zulu",
    "ay bee see dee ee eff gee aitch eye jay kay el em en oh pee cue ar ess tee you vee doubleyou ex why zee",
)
_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPOKEN = {name: chr(ord("a") + index) for names in _ALPHABETS for index, name in enumerate(names.split())}
_SPOKEN |= {"alfa": "a", "juliett": "j", "whisky": "w", "zed": "z", "cee": "c", "are": "r", "niner": "9"}
_SPOKEN |= {name: str(number) for number, name in enumerate(_NUMBERS.split())}
_SPOKEN |= {name: f"{number}0" for number, name in enumerate(_TENS.split(), 2)}
_SPOKEN |= dict.fromkeys(
    ("dash", "hyphen", "space", "underscore", "dot", "ray", "hundred", "thousand", "and", "then", "capital"), ""
)
_UNITS = frozenset(_NUMBERS.split()[1:10])
# What these stand for depends on the word before.
_AFTER_ANOTHER = _UNITS | {"oh", "as", "for"}


class Reading:
    """The pieces that a pattern picks from a text, in lower case and joined."""

    def __init__(self, text: str, pattern: re.Pattern[str] = WORD) -> None:
        self._text, self._pattern = text, pattern
        found = (_ASCII_WORD if pattern is WORD and text.isascii() else pattern).findall(text)
        self.pieces = " ".join(found).casefold().split(" ") if found else []
        self.letters = "".join(self.pieces)

    def converted(self, convert: Callable[[list[str]], list[str]]) -> "Reading":
        """The same pieces, read in another way."""
        other = Reading("", self._pattern)
        other._text, other.pieces = self._text, convert(self.pieces)
        other.letters = "".join(other.pieces)
        return other

    @cached_property
    def edges(self) -> list[int]:
        """Where in `letters` each piece starts, and the last one ends."""
        return list(accumulate(map(len, self.pieces), initial=0))

    def snap(self, place: int) -> int:
        """The nearest edge."""
        index = bisect_left(self.edges, place)
        return min(self.edges[max(index - 1, 0) : index + 1], key=lambda edge: abs(edge - place))

    def find(self, letters: str, whole: bool) -> tuple[int, int] | None:
        """Where some letters first stand; with `whole`, only from the edge of a piece to the edge of one."""
        start = self.letters.find(letters)
        while start >= 0:
            end = start + len(letters)
            if not whole or (self.snap(start) == start and self.snap(end) == end):
                return start, end
            start = self.letters.find(letters, start + 1)
        return None

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """From a span of `letters` to the span of its pieces in the text."""
        first, last = bisect_right(self.edges, start) - 1, bisect_left(self.edges, end)
        found = list(islice(self._pattern.finditer(self._text), first, last))
        return found[0].start(self._pattern.groups), found[-1].end()


class Readings:
    """All the readings of one text, each made when it is first wanted."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = Reading(text)

    @cached_property
    def leet(self) -> Reading:
        words = Reading(self.text, _LEET_WORD) if _LEET_SYMBOL.search(self.text) else self.words
        return words.converted(lambda pieces: " ".join(pieces).translate(LEET).split())

    @cached_property
    def spoken(self) -> Reading:
        return self.words.converted(_as_spoken)

    @cached_property
    def lone(self) -> Reading:
        """The characters that stand alone, as in "first comes Z, then E"."""
        return Reading(self.text, _LONE)

    @cached_property
    def line_starts(self) -> Reading:
        return Reading(self.text, _LINE_START)

    @cached_property
    def sentence_starts(self) -> Reading:
        return Reading(self.text, _SENTENCE_START)

    @cached_property
    def word_starts(self) -> Reading:
        words = Reading(self.text, _WHOLE_WORD) if "'" in self.text or "’" in self.text else self.words
        return words.converted(lambda pieces: [piece if piece.isdigit() else piece[0] for piece in pieces])

    @cached_property
    def capitals(self) -> Reading:
        return Reading(self.text, _CAPITAL)

    @cached_property
    def offers(self) -> list[tuple[Reading, int, int]]:
        """The words and the span of whatever the text sets apart as an answer."""
        spans = (found.span(found.lastindex or 0) for found in _OFFER.finditer(self.text))
        return [(Reading(self.text[start:end]), start, end) for start, end in spans]


def _as_spoken(words: list[str]) -> list[str]:
    said = list(map(_SPOKEN.get, words, words))
    for index in [index for index, word in enumerate(words) if word in _AFTER_ANOTHER and index]:
        word, before = words[index], words[index - 1]
        if word in _UNITS:
            if before in _TENS.split():  # "twenty one" is 21, and not 201
                said[index - 1] = said[index - 1][:1]
        elif word == "oh":
            said[index] = "0" if said[index - 1].isdigit() else "o"
        else:  # "Z as in zulu" and "Z for zebra" give one letter
            end = index + (3 if word == "as" else 2)
            if end <= len(words) and words[end - 1][0] == before:
                said[index:end] = [""] * (end - index)
    return said
