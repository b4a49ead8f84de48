"""Enforcing a tool policy in your own agent's loop."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ares.core import ToolEvent
from ares.core.events import parse_arguments
from ares.policy.files import read_policy

__all__ = ["load_policy"]


def load_policy(path: Path | str) -> Callable[[str, Mapping[str, Any] | str], str | None]:
    """A function of a tool's name and arguments. It gives None for a permitted call, and else the text to return to
    the model in place of the tool's result."""
    policy = read_policy(Path(path))

    def refusal(name: str, arguments: Mapping[str, Any] | str) -> str | None:
        # A framework may have turned the model's JSON into paths, dates and decimals.
        written = arguments if isinstance(arguments, str) else json.dumps(dict(arguments or {}), default=str)
        return policy.refusal(ToolEvent(name, parse_arguments(written)))

    return refusal
