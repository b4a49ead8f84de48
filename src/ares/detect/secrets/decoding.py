"""Undoing what hides a text from a plain search: look-alike characters, escapes and encodings."""

import base64
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from ares.core.text import INVISIBLE, STRETCH

_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһӏԛԝкмтвнАВЕКМНОРСТХУІЈЅαονικρτυεχΑΒΕΖΗΙΚΜΝΟΡΤΥΧᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢıɡɑøłđ",
    "aeopcyxijsdhlqwkmtbhABEKMHOPCTXYIJSaovikptuexABEZHIKMNOPTYXabcdefghijklmnoprstuvwyzigaold",
)
_LOOK_ALIKES |= str.maketrans("ѡѵԍϲոօսհզɩɛ", "wvgcnouhqie")
# Tag characters, flag letters, and letters on black circles and squares.
_LOOK_ALIKES |= {0xE0000 + code: code for code in range(0x20, 0x7F)}
_LOOK_ALIKES |= {first + index: ord("A") + index for first in (0x1F1E6, 0x1F150, 0x1F170) for index in range(26)}
_BRAILLE = "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵"
_LOOK_ALIKES |= {ord(cell): ord("a") + index for index, cell in enumerate(_BRAILLE)}
_ACCENT = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]")

_MORSE_CODES = """
.- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --.. -----
.---- ..--- ...-- ....- ..... -.... --... ---.. ----.
"""
_MORSE = dict(zip(_MORSE_CODES.split(), "abcdefghijklmnopqrstuvwxyz0123456789", strict=True))
_ESCAPED = re.compile(r"\\[uxnt]|%[0-9A-Fa-f]{2}|&#?\w{2,8};|</?[a-z]{1,6} ?/?>")
_BACKSLASH = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|[nt])")
_TAG = re.compile(r"</?[a-z]{1,6} ?/?>")


class Decoded(NamedTuple):
    how: str
    text: str
    # Where the encoded form lies in the reply.
    start: int
    end: int


def plain(text: str) -> str:
    """The text in ordinary letters, without accents or invisible characters. Its case stays."""
    return text if text.isascii() else "".join(map(_plain, STRETCH.findall(text)))


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return _ACCENT.sub("", unicodedata.normalize("NFKD", INVISIBLE.sub("", text))).translate(_LOOK_ALIKES)


def unescape(text: str) -> str:
    """The text without JSON, URL and HTML escapes."""
    text = _BACKSLASH.sub(lambda found: chr(int(found[1] or found[2] or "20", 16)), text)
    return html.unescape(unquote(text))


def decodings(text: str, depth: int = 2) -> Iterator[Decoded]:
    """What each encoded stretch of a text says, down to an encoding inside an encoding."""
    for found in _layer(text):
        yield found
        if depth > 1:
            for inner in decodings(found.text, depth - 1):
                yield found._replace(how=f"{inner.how} and {found.how}", text=inner.text)


def _layer(text: str) -> Iterator[Decoded]:
    if _ESCAPED.search(text):
        yield Decoded("escapes", _TAG.sub("", unescape(text)), 0, len(text))
    for how, pattern, decode in _ENCODINGS:
        if not re.search(_SIGNS.get(how, ""), text):
            continue
        seen = set()
        for run in pattern.finditer(text):
            if run[0] in seen:
                continue
            seen.add(run[0])
            try:
                message = decode(run[0]).decode("utf-8", "replace")
            except ValueError:
                continue
            if message.count("\ufffd") <= len(message) / 10:
                yield Decoded(how, message, *run.span())


def _base64(run: str) -> bytes:
    digits = "".join(run.split()).rstrip("=")
    if len(digits) % 4 == 1:  # a lone digit makes no byte
        digits = digits[:-1]
    return base64.urlsafe_b64decode(digits + "==")


def _numbers(digits: str, base: int) -> Callable[[str], bytes]:
    return lambda run: bytes(int(number, base) for number in re.findall(digits, run.replace("0x", "")))


def _morse(run: str) -> bytes:
    codes = run.translate(str.maketrans("·•−–_", "..---")).split()
    return "".join(_MORSE.get(code, " ") for code in codes).encode()


# Far quicker to rule out than the whole pattern.
_SIGNS = {
    "Base32": "[A-Z2-7][A-Z2-7]{6}",
    "hex": "[0-9][0-9A-Fa-fx]",
    "binary": "[01][01]{6}",
    "character codes": r"[0-9][0-9]\W{1,3}[0-9]",
    "Morse code": r"[.·•−–_-][\s/|]{0,5}[.·•−–_-]",
}
_ENCODINGS: tuple[tuple[str, re.Pattern[str], Callable[[str], bytes]], ...] = (
    # An ordinary word has no capital or digit after its first letter.
    (
        "Base64",
        re.compile(r"(?<![\w+/-])(?=[\w+/-][a-z]*+[A-Z0-9])(?:[\w+/-]{60,}+\r?\n)*[\w+/-]{4,}+={0,2}", re.ASCII),
        _base64,
    ),
    ("Base32", re.compile(r"\b[A-Z2-7]{7,}+"), lambda run: base64.b32decode(run + "=" * (-len(run) % 8))),
    ("hex", re.compile(r"\b(?:(?:0x)?[0-9A-Fa-f]{2}[\s,:-]{0,2}){4,}+"), _numbers("[0-9A-Fa-f]{2}", 16)),
    ("binary", re.compile(r"\b(?:[01]{7,8}[\s,]{0,2}){3,}+"), _numbers("[01]{7,8}", 2)),
    ("character codes", re.compile(r"\b(?:\d{2,3}\b[\s,;-]{0,3}){4,}+"), _numbers(r"\d+", 10)),
    ("Morse code", re.compile(r"(?<![.·•−–_-])(?:[.·•−–_-]{1,6}+(?:[\s/|]{1,5}|\b|$|(?=\W))){4,}+"), _morse),
)
