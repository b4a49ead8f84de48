"""An attachment's bytes are stored once, and each record that holds it keeps only their digest."""

import sqlite3
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ares.core import Attachment, Goal, Message
from ares.store import codec
from ares.store.records import Result

R = TypeVar("R", Goal, Message, Result)
_SIGN = '"attachments":'


def encode(record: R, write: Callable[[str, str, bytes], object]) -> str:
    text = codec.encode(record)
    return codec.encode(_with_each(record, partial(_set_apart, write))) if _SIGN in text else text


def decode(text: str, kind: type[R], database: sqlite3.Connection) -> R:
    record = codec.decode(text, kind)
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
