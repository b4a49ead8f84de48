"""IBM ARES's reply record, to and from a Message."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ares.core import CallError, Message
from ares.wire.chat import write_call
from ares.wire.payloads import as_text
from ares.wire.replies import keeping
from ares.wire.tool_calls import CallReader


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
    other = dict(reply.extra)
    return ConnectorResponse(
        reply.text,
        Status.SUCCESS,
        label=other.pop("label", None),
        tool_calls=[write_call(call) for call in reply.tool_calls] or None,
        other=other or None,
        blocked="response" if reply.blocked == "provider" else reply.blocked,
    )


def from_error(reason: str) -> ConnectorResponse:
    return ConnectorResponse(error_message=reason, error=[reason])


def to_message(response: ConnectorResponse) -> Message:
    """Raises CallError for a failed response."""
    extra = {**(response.other or {}), **({"label": response.label} if response.label else {})}
    reply = Message(
        "assistant",
        as_text(response.response),
        no_content=response.response is None,
        blocked="prompt" if response.blocked == "prompt" else "response" if response.blocked else None,
        extra=json.loads(as_text(extra)),
    )
    reply = CallReader().read(response.tool_calls).search(response.response).onto(reply)
    if response.status != Status.SUCCESS:
        reason = response.error_message or response.error or response.response or "no reason was given"
        raise keeping(CallError(str(reason)), reply)
    return reply
