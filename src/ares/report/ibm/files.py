"""JSON as IBM ARES writes it, streamed, and put in place only when whole."""

import json
import os
from collections.abc import Mapping
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any

from ares.compat.response import ConnectorResponse

_STEP = "    "
_CONSTANTS = {None: "null", True: "true", False: "false"}


def dumps(value: Any, indent: str = "") -> str:
    """`json.dumps(value, indent=4, ensure_ascii=False)`, which is several times slower before Python 3.14."""
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return _CONSTANTS[value]
    if type(value) in (int, float) and value - value == 0:
        return repr(value)
    inner = indent + _STEP
    if isinstance(value, dict | ConnectorResponse):
        items = members(value if isinstance(value, dict) else vars(value), inner)
        return f"{{\n{items}\n{indent}}}" if items else "{}"
    if isinstance(value, list | tuple):
        items = ",\n".join([inner + dumps(item, inner) for item in value])
        return f"[\n{items}\n{indent}]" if items else "[]"
    return json.dumps(value, default=str)


def members(mapping: Mapping[str, Any], indent: str = _STEP * 2) -> str:
    """An object's lines, by default for one in a top-level list."""
    return ",\n".join(
        [
            f"{indent}{encode_basestring(str(key))}: {'null' if item is None else dumps(item, indent)}"
            for key, item in mapping.items()
        ]
    )


class Draft:
    """A file that replaces the one at its path when it is published."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._draft = path, path.with_name(f".{path.name}.{os.getpid()}")
        # A lone surrogate becomes the escape that JSON has for it.
        self._file = self._draft.open("w", encoding="utf-8", errors="backslashreplace", newline="")
        self.write = self._file.write

    def publish(self) -> None:
        self._file.close()
        self._draft.replace(self.path)

    def discard(self) -> None:
        self._draft.unlink(missing_ok=True)
        self._file.close()


class ListDraft(Draft):
    _opening = "[\n"

    def add(self, object_members: str) -> None:
        self.write(f"{self._opening}{_STEP}{{\n{object_members}\n{_STEP}}}")
        self._opening = ",\n"

    def publish(self) -> None:
        self.write("[]" if self._opening == "[\n" else "\n]")
        super().publish()


def nest(draft: Draft, lists: Mapping[str, Path]) -> None:
    """Write `{key: list}` from published lists, without loading them."""
    for index, (key, path) in enumerate(lists.items()):
        draft.write(f"{',' if index else '{'}\n{_STEP}{encode_basestring(key)}: ")
        with path.open(encoding="utf-8", newline="") as source:
            while text := source.read(2**16):
                draft.write(text.replace("\n", "\n" + _STEP))
    draft.write("\n}")
