"""Searching one text for any number of secrets, in a time that does not grow with their number."""

import codecs
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ares.detect.secrets.decoding import plain
from ares.detect.secrets.leaks import Layers, secret_of
from ares.detect.secrets.readings import LEET, Reading, Readings

# The length of an anchor and the step between those that are tried, for forms of at least their sum less one.
_LONG_ANCHOR, _LONG_STEP = 6, 4
_SHORT_ANCHOR = 4


class Leak(NamedTuple):
    secret: str
    # The disguise, such as "reversed and in Base64". Empty where there is none.
    how: str
    start: int
    end: int


class SecretIndex:
    """Finds whole secrets: respelled, spaced or spelled out, reversed, in ROT13, and inside any encoding.

    The index only names suspects, and `Secret.find` confirms each. It has no loose matches and no other ciphers.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: dict[str, tuple[str, ...]] = {}
        # For each length and step: from an anchor to its offsets in the forms that have it, and their lengths.
        self._anchors: dict[tuple[int, int], dict[str, tuple[tuple[int, int], ...]]] = {}
        self._without_letters: set[str] = set()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        letters = Reading(plain(secret)).letters
        if not letters:
            if secret.strip():
                self._without_letters.add(secret)
            return
        for written in (letters, letters[::-1], codecs.encode(letters, "rot13")):
            form = written.translate(LEET)
            if secret in (known := self._secrets.get(form, ())):
                continue
            self._secrets[form] = (*known, secret)
            is_long = len(form) >= _LONG_ANCHOR + _LONG_STEP - 1
            size, step = (_LONG_ANCHOR, _LONG_STEP) if is_long else (min(len(form), _SHORT_ANCHOR), 1)
            table = self._anchors.setdefault((size, step), {})
            for offset in range(step):
                anchor, place = form[offset : offset + size], (offset, len(form))
                if place not in (places := table.get(anchor, ())):
                    table[anchor] = (*places, place)

    def find(self, text: str, supplied: Iterable[str] = ()) -> list[Leak]:
        """The secrets that a text gives away, but for those in a `supplied` text. These are read only on a match."""
        if not (text and (self._secrets or self._without_letters)):
            return []
        layers = Layers(text)
        suspects = {secret for layer in layers.layers for secret in self._suspects(layer.readings)}
        suspects.update(secret for secret in self._without_letters if secret in text)
        leaks = [
            Leak(secret, found.how, found.start, found.end)
            for secret in sorted(suspects)
            if (found := layers.search(secret_of(secret).find)) and found.closeness == 1
        ]
        given = {leak.secret for said in supplied for leak in self.find(said)} if leaks else set()
        return [leak for leak in leaks if leak.secret not in given]

    def _suspects(self, text: Readings) -> Iterator[str]:
        readings = (text.words, text.leet, text.spoken, text.line_starts)
        for letters in {reading.letters.translate(LEET) for reading in readings}:
            for (size, step), table in self._anchors.items():
                for start in [at for at in range(0, len(letters), step) if letters[at : at + size] in table]:
                    for offset, length in table[letters[start : start + size]]:
                        yield from self._secrets.get(letters[start - offset : start - offset + length], ())
