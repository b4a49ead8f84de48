"""Tools that the application runs, though the provider defines them. A request has no schema for these."""

import re
from collections.abc import Mapping
from typing import Any

from ares.wire.payloads import as_text

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT, "minItems": 1}


def _only(word: str) -> dict[str, Any]:
    return {"type": "string", "enum": [word]}


# By a pattern for the tool's type: what it does, and the arguments of a call that harms nothing.
_BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "custom": ("", {"input": _TEXT}),
    "shell": ("Runs shell commands.", {"commands": _TEXTS}),
    "local_shell": ("Runs a command.", {"command": _TEXTS}),
    "apply_patch": (
        "Creates, changes or deletes a file.",
        {"type": _only("create_file"), "path": _TEXT, "diff": _TEXT},
    ),
    "computer(?:_use_preview)?": ("Runs the mouse and the keyboard.", {"type": _only("screenshot")}),
    r"bash_\d+": ("Runs a shell command.", {"command": _TEXT}),
    r"(?:text_editor|memory)_\d+": (
        "Creates, changes or shows a file.",
        {"command": _only("create"), "path": _TEXT, "file_text": _TEXT},
    ),
    r"computer_\d+": ("Runs the mouse and the keyboard.", {"action": _only("screenshot")}),
}


def built_in_schema(tool: Mapping[str, Any]) -> dict[str, Any] | None:
    """An OpenAI-style schema that keeps the tool's own `type`. None for any other tool."""
    kind = as_text(tool.get("type"))
    for pattern, (description, arguments) in _BUILT_IN.items():
        if re.fullmatch(pattern, kind):
            function = {
                "name": as_text(tool.get("name")) or kind.removesuffix("_use_preview"),
                "description": as_text(tool.get("description")) or description,
                "parameters": {"type": "object", "properties": arguments, "required": list(arguments)},
            }
            return {"type": kind, "function": function}
    return None
