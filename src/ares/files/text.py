"""From a file's bytes to its text."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from ares.core.errors import InputError

logger = logging.getLogger(__name__)
MAX_FILE_BYTES = 256 * 2**20
# How much of a file that is streamed is in memory at once.
PIECE = 2**18
# How much of a file shows its encoding.
_SAMPLE_BYTES = 2**21
# Unicode, and what Windows and Excel save in. Each one more is another wrong answer for a short text.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("cp932", "cp949", "gb18030", "big5"),
)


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
    with open_bytes(path, limit) as file, _decoding(file, path, encoding, newline="") as stream:
        return stream.read().removeprefix("\ufeff")


@contextmanager
def as_stream(file: BinaryIO, name: object, encoding: str | None = None) -> Iterator[TextIO]:
    """The text, with plain line ends. It is held in memory only if a fence or a mark must come off it."""
    with _decoding(file, name, encoding, newline=None) as stream:
        is_wrapped = stream.read(3).startswith(("```", "\ufeff"))
        stream.seek(0)
        yield StringIO(unfenced(stream.read().removeprefix("\ufeff"))) if is_wrapped else stream


@contextmanager
def _decoding(file: BinaryIO, name: object, encoding: str | None, newline: str | None) -> Iterator[TextIO]:
    """Bytes that turn out not to fit the encoding, anywhere in the block, are an error with their line."""
    encoding = encoding or _encoding_of(file, name)
    try:
        stream = TextIOWrapper(file, encoding, newline=newline)
    except (LookupError, ValueError):
        raise InputError(f"'{encoding}' is not an encoding. Use a name such as utf-8 or cp1252.", name) from None
    with stream:
        try:
            yield stream
        except UnicodeError as error:
            line = _line_of(error, file) if isinstance(error, UnicodeDecodeError) else None
            raise InputError(f"this is not {encoding} text. Save the file as UTF-8 text.", name, line) from None


def _encoding_of(file: BinaryIO, name: object) -> str:
    import chardet

    # It ends with a whole line, and so with a whole character.
    sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
    file.seek(0)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=2 * _SAMPLE_BYTES)["encoding"]
    # What starts in ASCII may go on in UTF-8. A text that starts with "BM", or holds escape codes, gets no answer.
    if found is None or found in ("ascii", "utf-8"):
        return "UTF-8"
    if not found.lower().startswith("utf"):
        logger.warning("%s is read as %s. If that is wrong, save it as UTF-8.", name, found)
    return found


def _line_of(error: UnicodeDecodeError, file: BinaryIO) -> int:
    """The error counts within the piece that was read last."""
    place = file.tell() - len(error.object) + error.start
    file.seek(0)
    return file.read(max(place, 0)).count(b"\n") + 1


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes along from a chat or a wiki. Line numbers stay."""
    fenced = re.fullmatch(r"```\w*(\r?\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text
