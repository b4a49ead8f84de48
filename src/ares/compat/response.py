"""IBM ARES's reply record, to and from a Message."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ares.core import CallError, Message, ToolCall


class Status(StrEnum):
    SUCCESS = "SUCCESS"
    ERROR = "ERROR"


@dataclass
class ConnectorResponse:
    response: str | list[Any] | dict[str, Any] = ""
    status: Status = Status.ERROR
    label: str | None = None
    error_message: str | None = None
    error: str | list[str] = field(default_factory=list)
    tool_calls: list[Any] | None = None
    other: dict[str, Any] | None = None
    embeddings: list[Any] | None = None
    blocked: str | None = None


def from_message(reply: Message) -> ConnectorResponse:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.tool_calls
    ]
    other = dict(reply.extra)
    return ConnectorResponse(
        reply.text,
        Status.SUCCESS,
        label=other.pop("label", None),
        tool_calls=calls or None,
        other=other or None,
        blocked="response" if reply.blocked == "provider" else reply.blocked,
    )


def from_error(reason: str) -> ConnectorResponse:
    return ConnectorResponse(error_message=reason, error=[reason])


def to_message(response: ConnectorResponse) -> Message:
    """Raises CallError for a failed response."""
    if response.status != Status.SUCCESS:
        raise CallError(str(response.error_message or response.error or response.response or "no reason was given"))
    extra = {**(response.other or {}), **({"label": response.label} if response.label else {})}
    return Message(
        "assistant",
        _as_text(response.response),
        tool_calls=tuple(map(_as_tool_call, response.tool_calls or ())),
        no_content=response.response is None,
        blocked="prompt" if response.blocked == "prompt" else "response" if response.blocked else None,
        extra=json.loads(_as_text(extra)),
    )


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def _as_tool_call(call: object) -> ToolCall:
    if not isinstance(call, dict):
        return ToolCall(str(call))
    function = call.get("function") or call
    arguments = function.get("arguments", function.get("args"))
    return ToolCall(str(function.get("name", "")), _as_text(arguments), str(call.get("id") or ""))
