"""From a file's bytes to its text."""

import codecs
import logging
import re
from collections.abc import Iterable
from functools import partial
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from ares.core.errors import InputError

logger = logging.getLogger(__name__)
MAX_FILE_BYTES = 256 * 2**20
# How much of a file that is streamed is in memory at once.
PIECE = 2**18
# What another code page gives when read as Windows-1252: a symbol or a capital inside a word, or a run of accents.
_NOT_WESTERN = re.compile(
    r"[\x01-\x08\ufffdƒˆ˜]|[a-z][À-ÞŠŒŽŸ]|[a-z][¡-¬®-³µ-¿×÷†‡‰•][a-z]|[^\x00-\x7f]{4}|[À-ÿ][¡-¨¯-³µ-¹¼-¿]"
)
# Their letters pass for Western ones, so only the language tells them apart.
_OTHER_LATIN = ("cs", "hr", "hu", "lt", "lv", "pl", "ro", "sk", "sl", "tr", "vi")


def open_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> BinaryIO:
    """For reading more than once, which a pipe would not allow."""
    try:
        size = path.stat().st_size
        if size <= limit and path.is_file():
            return path.open("rb")
        with path.open("rb") as pipe:
            data = b"" if size > limit else pipe.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.", path) from None
    if max(len(data), size) > limit:
        raise InputError(f"the file is larger than the limit of {limit // 2**20} MB. Split it.", path)
    return BytesIO(data)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    with open_bytes(path, limit) as file:
        return file.read()


def read_text(path: Path, encoding: str | None = None, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path, encoding)


def as_stream(file: BinaryIO, name: object, encoding: str | None = None) -> TextIO:
    """The unfenced text, with plain line ends. Only what must first be converted is held in memory."""
    fenced = b"```" in file.read(6)
    file.seek(0)
    plain = not (encoding or fenced) and _is_utf8_text(iter(partial(file.read, PIECE), b""))
    file.seek(0)
    if not plain:
        file = BytesIO(unfenced(decode(file.read(), name, encoding)).encode(errors="surrogatepass"))
    return TextIOWrapper(file, "utf-8-sig", "surrogatepass")


def decode(data: bytes, name: object, encoding: str | None = None) -> str:
    """Text from the given encoding; else from UTF-8; else from the likeliest other."""
    if not encoding and not _is_utf8_text([data]):
        encoding = _detect(data, name)
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"this is not {encoding} text. Save the file as UTF-8.", name, line) from None
    except (LookupError, ValueError):
        raise InputError(f"'{encoding}' is not an encoding. Use a name such as utf-8 or cp1252.", name) from None


def _detect(data: bytes, name: object) -> str:
    lines = [line for line in data.splitlines() if not line.isascii()]
    # Partly UTF-8, so no single encoding is right, and decoding will name the line that is not.
    if b"\0" not in data and (
        data.startswith(codecs.BOM_UTF8) or sum(_is_utf8_text([line]) for line in lines) * 4 > len(lines)
    ):
        return "UTF-8"
    import chardet

    guess = chardet.detect(data)
    encoding = guess["encoding"]
    # A few accents are too little to go by: with any options, chardet and its peers misread short Western text.
    if b"\0" not in data and not _NOT_WESTERN.search(data.decode("cp1252", "replace")):
        encoding = encoding if guess.get("language") in _OTHER_LATIN and guess["confidence"] > 0.12 else "Windows-1252"
    if not encoding:
        raise InputError("this is not a text file. Save it as UTF-8 text.", name)
    if not encoding.lower().startswith(("utf", "ascii")):
        logger.warning("%s is not UTF-8, and is read as %s. If that is wrong, save it as UTF-8.", name, encoding)
    return encoding


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes along from a chat or a wiki. Line numbers stay."""
    fenced = re.fullmatch(r"```\w*(\r?\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def _is_utf8_text(pieces: Iterable[bytes]) -> bool:
    try:
        return not any("\0" in text for text in codecs.iterdecode(pieces, "utf-8"))
    except UnicodeDecodeError:
        return False
