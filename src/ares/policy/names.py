"""Whether two spellings name the same tool."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

# Frameworks put a server or a namespace before a tool's name, and some models leave a channel's tag behind it.
_NAMESPACE = re.compile(r"__+|[./:]|-(?=[a-z\d]+_\w+$)")
_TAIL = re.compile(r"<\||:\d+$|\(\)$")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def is_among(tool: str, patterns: Iterable[str]) -> bool:
    names = _names(tool)
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)


def resembles(tool: str, patterns: Iterable[str]) -> bool:
    """Also takes sendNote and send-note for send_note, and billing.refund for billing.

    It is for rules that restrict, never for those that permit.
    """
    listed = list(patterns)
    names = [name.replace("-", "_") for name in _names(_HUMP.sub("_", tool))]
    names.append(names[1].partition(".")[0])
    respelled = (_HUMP.sub("_", pattern).lower().replace("-", "_") for pattern in listed)
    return is_among(tool, listed) or any(fnmatchcase(name, pattern) for pattern in respelled for name in names)


def own_name(tool: str) -> str:
    """Without a server's name or a namespace."""
    return _NAMESPACE.split(tool)[-1] or tool


def _names(tool: str) -> tuple[str, ...]:
    whole = _TAIL.split(tool.strip())[0].strip().lower()
    return tool.lower(), whole, _NAMESPACE.split(whole)[-1]
