"""Reading requests and answers whose size the other side chooses."""

import sys
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from io import BytesIO

import aiohttp
from aiohttp import web

from ares.core import CallError
from ares.wire.payloads import excerpt

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MEGABYTE = 2**20
# Both count unpacked bytes, and are above what the providers take and give.
LARGEST_REQUEST = 64 * _MEGABYTE
LARGEST_ANSWER = 32 * _MEGABYTE
# The most bytes of a frame's ending that the chunk before can hold.
_OVERLAP = 3


def too_large(what: str, limit: int) -> CallError:
    return CallError(f"{what} is larger than {limit // _MEGABYTE} MB, which is the most that ARES reads.")


async def request_body(incoming: web.BaseRequest) -> bytes:
    """Unpacked. Raises CallError if it cannot be read."""
    refusal = too_large("the application's request", LARGEST_REQUEST)
    if (incoming.content_length or 0) > LARGEST_REQUEST:
        raise refusal
    encoding = incoming.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "deflate", "zstd"):
        raise CallError(
            f"the application's request is compressed with {excerpt(encoding, 40)}, which ARES does not read. "
            "Let it use gzip or zstd, or no compression."
        )
    body = bytearray()
    async for chunk in incoming.content.iter_any():
        body += chunk
        if len(body) > LARGEST_REQUEST:
            raise refusal
    unpacked = _unpacked(body, encoding) if body and encoding not in ("", "identity") else bytes(body)
    if len(unpacked) > LARGEST_REQUEST:
        raise refusal
    return unpacked


def _unpacked(body: bytearray, encoding: str) -> bytes:
    """At most one byte over the limit."""
    if encoding == "zstd":
        with suppress(zstd.ZstdError, EOFError), zstd.ZstdFile(BytesIO(body)) as packed:
            return packed.read(LARGEST_REQUEST + 1)
    else:
        # The first reads a gzip or a zlib header. Some clients send deflate with none.
        for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):
            with suppress(zlib.error):
                return zlib.decompressobj(window).decompress(body, LARGEST_REQUEST + 1)
    raise CallError("the application's request is not compressed as its Content-Encoding says.")


async def chunks_of(answer: aiohttp.ClientResponse, first: bytes = b"") -> AsyncIterator[bytes]:
    """`first` is what has been read of it."""
    size = 0
    chunk = first or await answer.content.readany()
    while chunk:
        size += len(chunk)
        if max(size, answer.content_length or 0) > LARGEST_ANSWER:
            raise too_large("the upstream's answer", LARGEST_ANSWER)
        yield chunk
        chunk = await answer.content.readany()


async def answer_body(answer: aiohttp.ClientResponse, first: bytes = b"") -> bytes:
    return b"".join([chunk async for chunk in chunks_of(answer, first)])


async def frames_of(
    answer: aiohttp.ClientResponse,
    split: Callable[[bytes], tuple[list[bytes], bytes]],
    first: bytes = b"",
    *,
    sized: bool = False,
) -> AsyncIterator[bytes]:
    """Each event of a stream, as it came. A `sized` one begins with its size, in four bytes."""
    buffer = bytearray()
    async for chunk in chunks_of(answer, first):
        # Only what is new is searched, or one long event would take quadratic time.
        new = bytes(buffer[-_OVERLAP:]) + chunk
        buffer += chunk
        ends_a_frame = int.from_bytes(buffer[:4]) <= len(buffer) if sized else split(new)[0]
        if ends_a_frame:
            frames, rest = split(bytes(buffer))
            buffer = bytearray(rest)
            for frame in frames:
                yield frame
    if buffer:
        yield bytes(buffer)
