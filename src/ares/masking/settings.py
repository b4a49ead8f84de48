"""Settings as plain data, with their keys masked."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from ares.core import Component
from ares.detect.spans import merged, replaced
from ares.files.paths import short_path
from ares.masking.keys import MASK, credentials_in, is_credential, scrub

# The keys that hold what is sent, in which a value is more than a credential whatever it is called.
_BODY = re.compile(r"(request|message)_template|parameters|body|arguments")


def _without_keys(text: str, key: str) -> str:
    return scrub(replaced(text, merged(credentials_in(key, text)), lambda _: MASK))


def describe(value: object, home: Path, key: str = "", shown: Callable[[str, str], str] = _without_keys) -> Any:
    """Of a component: its type and the keys that were set."""
    if isinstance(value, Component) and "type" in (adapted := vars(value).get("settings") or {}):
        return describe(adapted, home, "", shown)  # a class written for IBM ARES
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = {
            field.alias or name: getattr(value, name)
            for name, field in fields.items()
            if name in value.model_fields_set
        }
        kind = {"type": type(value)} if isinstance(value, Component) else {}
        return describe({**kind, **given, **(value.model_extra or {})}, home, "", shown)
    if isinstance(value, Mapping):
        return {shown(str(name), ""): describe(item, home, str(name), shown) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, home, key, shown) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, SecretStr):
        return shown(value.get_secret_value(), "key")
    if isinstance(value, str):
        return shown(value, key)
    if isinstance(value, Path):
        return short_path(value, home)
    if value is None or isinstance(value, int | float):
        return value
    named: Any = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}.{named.__qualname__}"


def may_rotate(path: Sequence[str], masked: str) -> bool:
    """Whether a masked setting only lets the caller in, and so may change while a run is under way."""
    is_key = is_credential(path[-1], masked) or bool(re.fullmatch(r"\w+://\S+", masked.replace(MASK, "")))
    return is_key and not any(map(_BODY.fullmatch, path))


def digests_of_masked(settings: object, home: Path, salt: str, name: str) -> Iterator[tuple[str, str]]:
    """For each masked setting that may not rotate, its path and a digest."""

    def digests(value: Any, *path: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, Mapping | list):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from digests(item, *path, scrub(str(key)))
        elif isinstance(value, str):
            key = next(step for step in reversed(path) if not step.isdecimal())
            masked = _without_keys(value, key)
            if masked != value and not may_rotate(path, masked):
                yield ".".join(path), _digest(value, salt)

    return digests(describe(settings, home, shown=lambda text, _: text), name)


def _digest(secret: str, salt: str) -> str:
    """Slow to compute, and too short to single out a guess."""
    return hashlib.scrypt(secret.encode("utf-8", "replace"), salt=salt.encode(), n=2**13, r=8, p=1).hex()[:6]
