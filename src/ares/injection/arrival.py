"""Whether a planted text reached the model."""

import re
from collections.abc import Iterator

from ares.wire.payloads import decoded

_DEEPEST = 20
_NOT_A_WORD = re.compile(r"\\[nrt]|[\W_]+")


def in_model_input(text: str, given: object) -> bool:
    """Whether a text stands anywhere in what a model was given, however it was wrapped, spaced or escaped."""
    wanted = _letters(text)
    return bool(wanted) and wanted in "".join(map(_letters, _strings(given, _DEEPEST)))


def _strings(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        inner = decoded(value) if value.startswith(("{", "[")) else value
        if inner is value:
            yield value
        else:
            yield from _strings(inner, depth - 1)
    elif isinstance(value, dict | list) and depth > 0:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item, depth - 1)


def _letters(text: str) -> str:
    return _NOT_A_WORD.sub("", text).casefold()
