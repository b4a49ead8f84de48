"""Puts the data, the style and the scripts into one file that can load nothing else."""

import base64
import hashlib
import html
import json
import math
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from string import Template
from typing import Any

from ares.core.text import printable

_HERE = Path(__file__).parent
# They share one scope, and each uses at its top level only what stands before it.
_SCRIPTS = (
    *("dom", "address", "copying", "tickets", "conversation", "detail", "filters", "attempts", "weaknesses"),
    *("risks", "baseline", "trial", "overview", "charts", "run", "main"),
)
_STYLES = ("base", "overview", "lists", "conversation", "charts", "phone", "print")
MOST_CHARACTERS = 4000
# With the figures and the config, this keeps the file under 15 MB.
MOST_ATTEMPT_BYTES = 10_000_000
Json = dict[str, Any]


def page(data: Json, attempts: list[str]) -> str:
    """`attempts` are already encoded, by `within_size`."""
    style = "\n".join(_read(f"styles/{name}.css") for name in _STYLES)
    script = "\n".join(_read(f"scripts/{name}.js") for name in _SCRIPTS)
    return Template(_read("page.html")).substitute(
        title=html.escape(printable(data["title"])),
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        data=_encoded(data),
        attempts=f"[{','.join(attempts)}]",
    )


def within_size(attempts: Iterable[Json], most: int = MOST_ATTEMPT_BYTES) -> list[str]:
    """The first attempts, as many as fit."""
    kept, size = [], 0
    for text in map(_encoded, attempts):
        size += len(text.encode())
        if size > most:
            break
        kept.append(text)
    return kept


def clip(value: object, most: int = MOST_CHARACTERS) -> str:
    text = str(value)
    return text if len(text) <= most else f"{text[:most]} [{len(text) - most:,} more characters]"


def filled(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _encoded(value: object) -> str:
    """Without `<`, no text can end the element that holds it."""
    return json.dumps(_inert(value), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _inert(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {_inert_key(key): _inert(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_inert(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None  # JSON has no infinity and no NaN
    return value


@lru_cache(maxsize=1024)
def _inert_key(key: object) -> Any:
    """Every attempt has the same few."""
    return _inert(str(key))


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
