"""Records to and from JSON. A field that a record gains needs a default, so that older runs still decode."""

import base64
import json
from typing import Any, TypeVar

import msgspec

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
