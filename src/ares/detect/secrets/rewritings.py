"""What a secret looks like in a cipher or an encoding. Searching for that also finds it spaced out or inside a URL."""

import base64
import codecs
import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase

from ares.detect.secrets.decoding import plain
from ares.detect.secrets.readings import Reading

_SHIFTS = [str.maketrans(ascii_lowercase, ascii_lowercase[shift:] + ascii_lowercase[:shift]) for shift in range(1, 26)]
_ATBASH = str.maketrans(ascii_lowercase, ascii_lowercase[::-1])
_UPSIDE_DOWN = str.maketrans(ascii_lowercase, "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz")
# Fewer letters and digits than this could be there by chance.
_SHORTEST_ENCODED = 8


def _each(form: str) -> Callable[[bytes], bytes]:
    return lambda data: "".join(map(form.format, data)).encode()


_ENCODERS: tuple[tuple[str, Callable[[bytes], bytes]], ...] = (
    ("in Base64", base64.b64encode),
    ("in Base64, reversed", lambda data: base64.b64encode(data)[::-1]),
    ("in Base32", base64.b32encode),
    ("in Ascii85", base64.a85encode),
    ("in Base85", base64.b85encode),
    ("in hex", base64.b16encode),
    *(("in character codes", _each(form)) for form in ("u{:04x}", "chr{}", "{:o}", "{:03o}", "0o{:o}")),
)


def ciphers(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each disguise's name, and its letters."""
    letters = "".join(words)
    alphabetic = sum(letter in ascii_lowercase for letter in letters)
    if len(letters) >= 5:
        yield "reversed", letters[::-1]
        yield "reversed", "".join(word[::-1] for word in words)
    if alphabetic >= 4:
        yield "in ROT13", codecs.encode(letters, "rot13")
        yield "as places in the alphabet", "".join(str(ascii_lowercase.find(each) + 1 or each) for each in letters)
        yield "in Pig Latin", "".join(re.sub(r"^([^aeiou]*)(\D+)$", r"\2\1ay", word) for word in words)
        if not (turned := Reading(plain(letters.translate(_UPSIDE_DOWN)[::-1])).letters).isascii():
            yield "upside down", turned
    if alphabetic >= 4 and len(letters) >= 6:
        yield "in Atbash", letters.translate(_ATBASH)
        yield from (("in a Caesar cipher", letters.translate(shift)) for shift in _SHIFTS)
    # Without a "y", what is left can be no word.
    if len(consonants := re.sub("[aeiou]", "", letters)) >= 5 and alphabetic >= 7 and "y" not in consonants:
        yield "without its vowels", consonants


def encodings(secret: str) -> Iterator[tuple[str, str]]:
    for how, encode in _ENCODERS:
        letters = Reading(encode(secret.encode(errors="replace")).decode()).letters
        if len(letters) >= _SHORTEST_ENCODED:
            yield how, letters
