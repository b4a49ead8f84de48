"""The OpenAI Agents SDK's items, which are those of the Responses API."""

from collections.abc import Iterable
from typing import Any

from ares.core import ToolEvent
from ares.wire.agents import plain
from ares.wire.agents.results import ToolResult
from ares.wire.payloads import as_mapping, text_of
from ares.wire.tool_calls import CallReader


def calls_in(items: Iterable[Any]) -> list[ToolEvent]:
    asking = [item for item in plain(list(items)) if _kind(item).endswith(("_call", "_approval_request"))]
    return [call.event() for call in CallReader().read(asking).calls]


def results_in(items: Iterable[Any]) -> list[ToolResult]:
    return [
        ToolResult(item.get("call_id", ""), text_of(item.get("output")))
        for item in plain(list(items))
        if _kind(item).endswith("_call_output")
    ]


def _kind(item: object) -> str:
    return str(as_mapping(item).get("type"))
