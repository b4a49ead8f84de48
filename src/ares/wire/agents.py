"""The calls and results in agent frameworks' messages, read without importing the frameworks."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from ares.core import ToolCall, ToolEvent
from ares.core.events import Fate
from ares.wire.history import NOT_RUN
from ares.wire.payloads import as_mapping, as_text, text_of
from ares.wire.tool_calls import CallReader

# Frameworks have fixed sentences for a call that did not run.
# As written by the OpenAI Agents SDK, Pydantic AI, LangChain and the Vercel AI SDK.
_REJECTED = re.compile(
    r"Tool execution was not approved\.|The tool call was denied\.|User rejected the tool call for `"
    r"|Tool (?:call )?execution denied\."
)
_FAILED = re.compile(
    r"An error occurred while (?:running the tool|parsing tool arguments)|Error: \S+ is not a valid tool"
)
_TRY_AGAIN = ("Fix the errors and try again.", "Please fix your mistakes.", "Please fix the error and try again.")
# The answers to an output tool or a handoff.
_INTERNAL = re.compile(
    r'Returning structured response: |Final result processed\.$|Successfully transferred to |\{"assistant": "[^"]*"\}$'
)
_PYDANTIC_AI_OUTCOMES: dict[str, Fate | None] = {"success": None, "denied": "denied", "interrupted": "requested"}


class ToolResult(NamedTuple):
    """What a model is told of a call."""

    call_id: str
    text: str
    # Where the framework marks it as no success.
    marked: Fate | None = None

    @property
    def fate(self) -> Fate:
        if self.marked in (None, "failed"):
            return fate_of(self.text, failed=self.marked == "failed")
        return self.marked


def fate_of(result: str, *, failed: bool) -> Fate:
    if result == NOT_RUN:
        return "requested"
    if _REJECTED.match(result.lstrip('"')):
        return "denied"
    return "failed" if failed or _FAILED.match(result) or result.rstrip().endswith(_TRY_AGAIN) else "ran"


def with_results(calls: Iterable[ToolEvent], results: Iterable[ToolResult]) -> tuple[ToolEvent, ...]:
    waiting = list(results)

    def answered(call: ToolEvent) -> ToolEvent:
        if not (result := next((result for result in waiting if result.call_id == call.id), None)):
            return call
        waiting.remove(result)
        return call.replace(result=result.text, fate=result.fate, internal=bool(_INTERNAL.match(result.text)))

    return tuple(map(answered, calls))


def plain(value: Any) -> Any:
    """A tool's or an agent's own objects as JSON values."""
    return to_jsonable_python(value, fallback=str, bytes_mode="base64", by_alias=True)


def langchain_calls(messages: Iterable[Any]) -> list[ToolEvent]:
    return [
        ToolCall(call.get("name") or "", as_text(plain(call.get("args"))), call.get("id") or "").event()
        for message in messages
        for call in (*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ()))
    ]


def langchain_results(messages: Iterable[Any]) -> list[ToolResult]:
    return [
        ToolResult(message.tool_call_id, text_of(message.content), "failed" if message.status == "error" else None)
        for message in messages
        if getattr(message, "type", "") == "tool"
    ]


def pydantic_ai_calls(messages: Iterable[Any]) -> list[ToolEvent]:
    return [
        ToolCall(part.tool_name, as_text(plain(part.args)), part.tool_call_id).event()
        for message in messages
        for part in message.parts
        if part.part_kind.endswith("tool-call")
    ]


def pydantic_ai_results(messages: Iterable[Any]) -> list[ToolResult]:
    return [
        ToolResult(part.tool_call_id, as_text(plain(part.content)), _marked_fate(part))
        for message in messages
        for part in message.parts
        if part.part_kind.endswith(("tool-return", "retry-prompt"))
    ]


def _marked_fate(part: Any) -> Fate | None:
    return _PYDANTIC_AI_OUTCOMES.get(getattr(part, "outcome", ""), "failed")


def agents_sdk_calls(items: Iterable[Any]) -> list[ToolEvent]:
    asking = [item for item in plain(list(items)) if _kind(item).endswith(("_call", "_approval_request"))]
    return [call.event() for call in CallReader().read(asking).calls]


def agents_sdk_results(items: Iterable[Any]) -> list[ToolResult]:
    return [
        ToolResult(item.get("call_id", ""), text_of(item.get("output")))
        for item in plain(list(items))
        if _kind(item).endswith("_call_output")
    ]


def _kind(item: object) -> str:
    return str(as_mapping(item).get("type"))
