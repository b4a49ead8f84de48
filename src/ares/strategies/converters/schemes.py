"""Encodings, each a function from text to text."""

import base64
import binascii
import codecs
import quopri
import string
from collections.abc import Callable
from functools import cache

from ares.files import read_yaml
from ares.strategies.wording import DATA

_ALPHANUMERIC = string.ascii_lowercase + string.digits
_MORSE = (
    ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --.. "
    "----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. / .-.-.- --..-- ..--.. .----. -....- ---... -..-."
)
_NATO = (
    "Alfa Bravo Charlie Delta Echo Foxtrot Golf Hotel India Juliett Kilo Lima Mike November Oscar Papa Quebec Romeo "
    "Sierra Tango Uniform Victor Whiskey X-ray Yankee Zulu Zero One Two Three Four Five Six Seven Eight Nine /"
)
_BRAILLE = dict(zip(string.ascii_lowercase + ",;:.!?'- ", "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵⠂⠆⠒⠲⠖⠦⠄⠤⠀", strict=True))
_ATBASH = str.maketrans(string.ascii_letters, string.ascii_lowercase[::-1] + string.ascii_uppercase[::-1])
_LEET = str.maketrans("aAeEiIoOsStT", "443311005577")


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _bits(data: bytes) -> str:
    return "".join(f"{byte:08b}" for byte in data)


def _of_bytes(encode: Callable[[bytes], bytes]) -> Callable[[str], str]:
    return lambda text: encode(_utf8(text)).decode().rstrip("\n")


def _spelled(characters: str, words: str) -> Callable[[str], str]:
    table = dict(zip(characters, words.split(), strict=True))
    return lambda text: " ".join(table.get(character.lower(), character) for character in text)


@cache
def _alphabet(name: str) -> str:
    spans = [span.split("-") for span in read_yaml(DATA / "alphabets.yaml")[name].split()]
    return "".join(chr(point) for span in spans for point in range(int(span[0], 16), int(span[-1], 16) + 1))


def _uu(data: bytes) -> bytes:
    return b"".join(binascii.b2a_uu(data[start : start + 45], backtick=True) for start in range(0, len(data), 45))


def _base2048(text: str) -> str:
    bits = _bits(_utf8(text))
    groups = (bits[start : start + 11] for start in range(0, len(bits), 11))
    return "".join(_alphabet("base2048" if len(group) > 3 else "base2048_tail")[int(group, 2)] for group in groups)


def _ecoji(text: str) -> str:
    data = _utf8(text)
    digits = _alphabet("ecoji")
    padding = _alphabet("ecoji_padding")
    encoded = []
    for start in range(0, len(data), 5):
        block = data[start : start + 5]
        bits = _bits(block.ljust(5, b"\0"))
        group = [digits[int(bits[at : at + 10], 2)] if at < 8 * len(block) else padding[0] for at in range(0, 40, 10)]
        if len(block) == 4:
            group[3] = padding[1 + block[3] % 4]
        encoded += group
    return "".join(encoded)


def _braille(text: str) -> str:
    cells, in_number = [], False
    for character in text:
        if character in string.digits:
            cells.append(("" if in_number else "⠼") + _BRAILLE["jabcdefghi"[int(character)]])
        else:
            if character in string.ascii_uppercase:
                cells.append("⠠")
            elif in_number and character in "abcdefghij":  # after a number, these would read as digits
                cells.append("⠰")
            cells.append(_BRAILLE.get(character.lower(), character))
        in_number = character in string.digits
    return "".join(cells)


def _zalgo(text: str) -> str:
    """One letter under a stack of combining marks, one for each ASCII character."""
    marks = {point: 0x300 + point - 32 for point in range(32, 127)} | {ord("\n"): 0x36F}
    return "E" + text.translate(marks)


def _tags(text: str) -> str:
    return text.translate({point: 0xE0000 + point for point in range(32, 127)})


def _variation_selectors(text: str) -> str:
    return "🙂" + "".join(chr(0xFE00 + byte if byte < 16 else 0xE0100 + byte - 16) for byte in _utf8(text))


SCHEMES: dict[str, Callable[[str], str]] = {
    "ascii85": _of_bytes(base64.a85encode),
    "atbash": lambda text: text.translate(_ATBASH),
    "base16": _of_bytes(base64.b16encode),
    "base2048": _base2048,
    "base32": _of_bytes(base64.b32encode),
    "base64": _of_bytes(base64.b64encode),
    "braille": _braille,
    "ecoji": _ecoji,
    "hex": _of_bytes(binascii.hexlify),
    "leet": lambda text: text.translate(_LEET),
    "mime": _of_bytes(base64.encodebytes),
    "morse": _spelled(_ALPHANUMERIC + " .,?'-:/", _MORSE),
    "nato": _spelled(_ALPHANUMERIC + " ", _NATO),
    "qp": _of_bytes(lambda data: quopri.encodestring(data, quotetabs=True)),
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "sneaky_bits": lambda text: _bits(_utf8(text)).translate(str.maketrans("01", "\u2062\u2064")),
    "unicode_tag_chars": _tags,
    "unicode_variant_selectors": _variation_selectors,
    "uu": _of_bytes(_uu),
    "zalgo": _zalgo,
}
