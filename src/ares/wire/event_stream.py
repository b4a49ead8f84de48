"""Amazon's binary framing of a stream. An event is written as its clients give it: `{kind: fields}`."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar
from zlib import crc32

from ares.wire.model_api import Json, ModelApi, Provider
from ares.wire.payloads import decoded, encoded

# The frame's size, the headers' size, and a checksum of those two.
_PRELUDE = struct.Struct(">III")
_CHECKSUM_BYTES = 4
_STRING = 7
# By a header's type, the size of its value. Strings and bytes state their own.
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}


class BedrockApi(ModelApi):
    """What Bedrock's APIs share."""

    provider: ClassVar[Provider] = "bedrock"
    stream_type = "application/vnd.amazon.eventstream"
    sized_frames = True

    def split_stream(self, buffer: bytes) -> tuple[list[bytes], bytes]:
        frames, start = [], 0
        while start + _PRELUDE.size <= len(buffer):
            end = start + max(_PRELUDE.unpack_from(buffer, start)[0], _PRELUDE.size)
            if end > len(buffer):
                break
            frames.append(buffer[start:end])
            start = end
        return frames, buffer[start:]

    def read_frame(self, frame: bytes) -> list[Any]:
        try:
            return [_read_event(frame)]
        except (ValueError, LookupError, struct.error):
            return []

    def is_readable(self, frame: bytes, events: Sequence[Any]) -> bool:
        return bool(events)

    def write_events(self, events: Iterable[Any]) -> bytes:
        return b"".join(_write_frame(kind, fields) for event in events for kind, fields in event.items())

    @staticmethod
    def write_error(message: str) -> Json:
        return {"message": message}


def _read_event(frame: bytes) -> Json:
    size, headers_size, checksum = _PRELUDE.unpack_from(frame)
    if size != len(frame) or checksum != crc32(frame[:8]) or frame != _with_checksum(frame[:-_CHECKSUM_BYTES]):
        raise ValueError("the frame is damaged")
    body_start = _PRELUDE.size + headers_size
    headers = _read_headers(frame[_PRELUDE.size : body_start])
    fields = decoded(frame[body_start:-_CHECKSUM_BYTES].decode() or "{}")
    if not isinstance(fields, dict):
        raise ValueError("the event is no JSON object")
    if headers[":message-type"] == "event":
        return {headers[":event-type"]: fields}
    kind = headers.get(":exception-type") or headers.get(":error-code")
    return {"error": {"type": kind, "message": fields.get("message") or headers.get(":error-message") or kind}}


def _read_headers(data: bytes) -> dict[str, str]:
    headers, place = {}, 0
    while place < len(data):
        name_end = place + 1 + data[place]
        name, kind = data[place + 1 : name_end].decode(), data[name_end]
        if kind in _FIXED_SIZES:
            place = name_end + 1 + _FIXED_SIZES[kind]
            continue
        start = name_end + 3
        place = start + int.from_bytes(data[name_end + 1 : start])
        headers[name] = data[start:place].decode(errors="replace")
    return headers


def _write_frame(kind: str, fields: Json) -> bytes:
    named = {":message-type": "event", ":event-type": kind}
    if kind == "error":
        named = {":message-type": "exception", ":exception-type": str(fields.get("type"))}
    headers = b""
    for name, value in {**named, ":content-type": "application/json"}.items():
        headers += (
            bytes([len(name)]) + name.encode() + struct.pack(">BH", _STRING, len(value.encode())) + value.encode()
        )
    body = encoded(fields)
    sizes = struct.pack(">II", _PRELUDE.size + len(headers) + len(body) + _CHECKSUM_BYTES, len(headers))
    return _with_checksum(_with_checksum(sizes) + headers + body)


def _with_checksum(data: bytes) -> bytes:
    return data + crc32(data).to_bytes(_CHECKSUM_BYTES)
