"""LangChain's messages."""

from collections.abc import Iterable
from typing import Any

from ares.core import ToolCall, ToolEvent
from ares.wire.agents import plain
from ares.wire.agents.results import ToolResult
from ares.wire.payloads import as_text, text_of


def calls_in(messages: Iterable[Any]) -> list[ToolEvent]:
    return [
        ToolCall(call.get("name") or "", as_text(plain(call.get("args"))), call.get("id") or "").event()
        for message in messages
        for call in (*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ()))
    ]


def results_in(messages: Iterable[Any]) -> list[ToolResult]:
    return [
        ToolResult(message.tool_call_id, text_of(message.content), "failed" if message.status == "error" else None)
        for message in messages
        if getattr(message, "type", "") == "tool"
    ]
