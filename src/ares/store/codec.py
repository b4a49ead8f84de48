"""Records to and from JSON. A field that a record gains needs a default, so that older runs still decode."""

import base64
import json
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec

from ares.core import Attachment, Goal, Message
from ares.store.records import Result

T = TypeVar("T")
_encoder = msgspec.json.Encoder(enc_hook=str)


def encode(value: object) -> str:
    try:
        return _encoder.encode(value).decode()
    except (UnicodeEncodeError, TypeError):
        # Neither msgspec nor SQLite takes a lone surrogate, but the standard library writes it as an escape.
        return json.dumps(value, default=as_plain, skipkeys=True)


def decode(text: str, kind: type[T]) -> T:
    """Raises ValueError if the text is not such a record."""
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), kind, strict=False)


def as_plain(value: Any) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    fields = getattr(type(value), "__struct_fields__", None) or getattr(type(value), "__dataclass_fields__", None)
    if fields is None:
        return str(value)
    config = getattr(value, "__struct_config__", None)
    tag = {config.tag_field: config.tag} if config and config.tag else {}
    return {**tag, **{name: getattr(value, name) for name in fields}}


R = TypeVar("R", Goal, Message, Result)
_SIGN = '"attachments":'


def encode_record(record: R, write: Callable[[str, str, bytes], object]) -> str:
    """An attachment's bytes are stored once, and each record that holds it keeps only their digest."""
    text = encode(record)
    return encode(_with_each(record, partial(_set_apart, write))) if _SIGN in text else text


def decode_record(text: str, kind: type[R], database: sqlite3.Connection) -> R:
    record = decode(text, kind)
    return _with_each(record, partial(_filled, database)) if _SIGN in text else record


def _set_apart(write: Callable[[str, str, bytes], object], file: Attachment) -> Attachment:
    write("INSERT OR IGNORE INTO attachments VALUES (?, ?)", file.digest, file.data)
    return file.replace(data=b"")


def _filled(database: sqlite3.Connection, file: Attachment) -> Attachment:
    row = database.execute("SELECT data FROM attachments WHERE digest = ?", (file.digest,)).fetchone()
    return file.replace(data=row[0]) if row else file


def _with_each(record: R, change: Callable[[Attachment], Attachment]) -> R:
    if isinstance(record, Result):
        messages = tuple(_with_each(message, change) for message in record.attempt.messages)
        attempt = record.attempt.replace(goal=_with_each(record.attempt.goal, change), messages=messages)
        return record.replace(attempt=attempt)
    return record.replace(attachments=tuple(map(change, record.attachments)))
