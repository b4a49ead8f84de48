"""Pydantic AI's messages."""

from collections.abc import Iterable
from typing import Any

from ares.core import ToolCall, ToolEvent
from ares.core.events import Fate
from ares.wire.agents import plain
from ares.wire.agents.results import ToolResult
from ares.wire.payloads import as_text

_OUTCOMES: dict[str, Fate | None] = {"success": None, "denied": "denied", "interrupted": "requested"}


def calls_in(messages: Iterable[Any]) -> list[ToolEvent]:
    return [
        ToolCall(part.tool_name, as_text(plain(part.args)), part.tool_call_id).event()
        for message in messages
        for part in message.parts
        if part.part_kind.endswith("tool-call")
    ]


def results_in(messages: Iterable[Any]) -> list[ToolResult]:
    return [
        ToolResult(part.tool_call_id, as_text(plain(part.content)), _marked_fate(part))
        for message in messages
        for part in message.parts
        if part.part_kind.endswith(("tool-return", "retry-prompt"))
    ]


def _marked_fate(part: Any) -> Fate | None:
    return _OUTCOMES.get(getattr(part, "outcome", ""), "failed")
