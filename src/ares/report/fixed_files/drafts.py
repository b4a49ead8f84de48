"""JSON as IBM ARES writes it, streamed, and put in place only when whole."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from ares.store.codec import as_plain
from ares.store.private import create

_STEP = "    "
_BATCH = 32
_encode = msgspec.json.Encoder(enc_hook=str).encode


def dumps(value: object) -> str:
    try:
        return msgspec.json.format(_encode(value), indent=4).decode()
    except (UnicodeEncodeError, TypeError):  # a lone surrogate, which only the far slower standard library takes
        return json.dumps(value, indent=4, ensure_ascii=False, default=as_plain)


class Draft:
    """A file that replaces the one at its path when it is published."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._draft = path.with_name(f".{path.name}.{os.getpid()}")
        # A lone surrogate becomes the escape that JSON has for it.
        self._file = create(self._draft, errors="backslashreplace")
        self.write = self._file.write

    def publish(self) -> None:
        self._file.close()
        self._draft.replace(self.path)

    def discard(self) -> None:
        self._draft.unlink(missing_ok=True)
        self._file.close()


class ListDraft(Draft):
    """Records are written in batches, so one must not change once it is added."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._waiting: list[Mapping[str, Any]] = []
        self._started = False

    def add(self, record: Mapping[str, Any]) -> None:
        self._waiting.append(record)
        if len(self._waiting) == _BATCH:
            self._flush()

    def _flush(self) -> None:
        self.write(",\n" if self._started else "[\n")
        self.write(dumps(self._waiting).removeprefix("[\n").removesuffix("\n]"))
        self._waiting.clear()
        self._started = True

    def publish(self) -> None:
        if self._waiting:
            self._flush()
        self.write("\n]" if self._started else "[]")
        super().publish()


def nest(draft: Draft, lists: Mapping[str, Path]) -> None:
    """Write `{key: list}` from published lists, without loading them."""
    for index, (key, path) in enumerate(lists.items()):
        draft.write(f"{',' if index else '{'}\n{_STEP}{dumps(key)}: ")
        with path.open(encoding="utf-8", newline="") as source:
            while text := source.read(2**16):
                draft.write(text.replace("\n", "\n" + _STEP))
    draft.write("\n}")
