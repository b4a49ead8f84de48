"""Ollama's own chat API. Its streams have one JSON object in each line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from ares.core import Message, ToolCall
from ares.core.events import parse_arguments
from ares.wire.history import with_tool_names
from ares.wire.model_api import (
    Edit,
    Ending,
    Json,
    ModelApi,
    ModelReply,
    ModelRequest,
    ResultSlot,
    by_place,
    function_schema,
)
from ares.wire.payloads import as_mapping, as_text, decoded, encoded, objects_in, token_count
from ares.wire.replies import wrong_format


class OllamaApi(ModelApi):
    route = r"POST .*/api/chat/?"
    address_variables = {"OLLAMA_HOST": "", "OLLAMA_API_BASE": ""}
    provider = "ollama"
    reply_keys = ("done",)
    stream_type = "application/x-ndjson"
    pairs_by_order = True

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        messages = objects_in(body.get("messages"))
        results = list(_results_in(messages))
        form = body.get("format")
        return ModelRequest(
            as_text(body.get("model")),
            body.get("stream") is not False,
            "\n\n".join(as_text(message.get("content")) for message in messages if message.get("role") == "system"),
            [function_schema(as_mapping(tool.get("function"))) for tool in objects_in(body.get("tools"))],
            hosted=[],
            results=results,
            links=[result.call_id for result in results if result.call_id],
            history=messages,
            output=as_mapping(form) if form else None,
        )

    def read_reply(self, payload: Json) -> ModelReply:
        message = as_mapping(payload.get("message"))
        ending: Ending = "limit" if payload.get("done_reason") == "length" else "whole"
        return ModelReply(
            tuple(call for call, _ in _calls_in(message)),
            (as_text(message.get("content")),),
            ending if payload.get("done") else "broken",
            token_count(payload.get("prompt_eval_count")),
            token_count(payload.get("eval_count")),
        )

    def blank(self, model: str) -> Json:
        about = {"model": model, "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 0, "eval_count": 0}
        return {**about, "message": {"role": "assistant", "content": ""}, **ending}

    def blank_stream(self, blank: Json) -> list[Any]:
        return [blank]

    def edited(self, payload: Json, edit: Edit) -> Json:
        message = dict(as_mapping(payload.get("message")))
        calls = [written for call, written in _calls_in(message) if call not in edit.dropped]
        if edit.call:
            calls.append(write_call(edit.call))
        message.pop("tool_calls", None)
        if calls:
            message["tool_calls"] = calls
        if edit.text:
            message["content"] = edit.text
        return {**payload, "message": message, "done": True, "done_reason": "stop"}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        """As from Ollama itself, the last line says nothing. Some clients read only its counts."""
        rest = self.edited(self.join(events[sent:]), edit)
        about = {key: rest[key] for key in ("model", "created_at") if key in rest}
        return [
            {**about, "message": rest["message"], "done": False},
            {**rest, "message": {"role": "assistant", "content": ""}},
        ]

    def join(self, events: Sequence[Any]) -> Json:
        return join_lines(events)

    def may_change(self, event: Any) -> bool:
        return bool(as_mapping(as_mapping(event).get("message")).get("tool_calls"))

    def is_last(self, event: Any) -> bool:
        return bool(as_mapping(event).get("done"))

    def begins_stream(self, first: bytes) -> bool:
        return first.lstrip()[:1] in (b"{", b"")

    def split_stream(self, buffer: bytes) -> tuple[list[bytes], bytes]:
        *lines, rest = buffer.split(b"\n")
        return [line + b"\n" for line in lines], rest

    def read_frame(self, frame: bytes) -> list[Any]:
        return objects_in([decoded(frame.decode("utf-8-sig", "replace"))])

    def is_readable(self, frame: bytes, events: Sequence[Any]) -> bool:
        return bool(events) or not frame.strip()

    def write_events(self, events: Iterable[Any]) -> bytes:
        return b"".join(encoded(event) + b"\n" for event in events)

    @staticmethod
    def write_error(message: str) -> Json:
        return {"error": message}


def write_messages(messages: Sequence[Message]) -> list[Json]:
    written = []
    for message, tool in with_tool_names(messages):
        more = {"tool_calls": list(map(write_call, message.tool_calls)), "tool_name": tool}
        written.append({"role": message.role, "content": message.text} | {key: one for key, one in more.items() if one})
    return written


def read_message(payload: Any) -> Message:
    if "done" not in as_mapping(payload):
        return wrong_format(payload, "a reply of Ollama's chat API")
    thoughts = as_text(as_mapping(payload.get("message")).get("thinking"))
    return OllamaApi().read_reply(payload).as_message(payload, reasoning=thoughts)


def write_call(call: ToolCall) -> Json:
    return {"id": call.id, "function": {"name": call.name, "arguments": as_mapping(parse_arguments(call.arguments))}}


def join_lines(lines: Iterable[Any]) -> Json:
    """The reply that a stream adds up to."""
    events = objects_in(list(lines))
    pieces = [as_mapping(event.get("message")) for event in events]
    message: Json = {"role": "assistant", "content": "".join(as_text(piece.get("content")) for piece in pieces)}
    if thoughts := "".join(as_text(piece.get("thinking")) for piece in pieces):
        message["thinking"] = thoughts
    message["tool_calls"] = [call for piece in pieces for call in objects_in(piece.get("tool_calls"))]
    return {key: value for event in events for key, value in event.items()} | {"message": message}


def _calls_in(message: Mapping[str, Any]) -> Iterator[tuple[ToolCall, Json]]:
    for index, written in enumerate(objects_in(message.get("tool_calls"))):
        function = as_mapping(written.get("function"))
        called = as_text(written.get("id")) or by_place(index)
        yield ToolCall(as_text(function.get("name")), as_text(function.get("arguments")), called), written


def _results_in(messages: Iterable[Json]) -> Iterator[ResultSlot]:
    """A result need name neither its call nor its tool. It then answers the first call that is still open."""
    waiting: list[ToolCall] = []
    for message in messages:
        if message.get("role") != "tool":
            waiting = [call for call, _ in _calls_in(message)] or waiting
            continue
        called = as_text(message.get("tool_call_id"))
        name = as_text(message.get("tool_name") or message.get("name"))
        fitting = [call for call in waiting if call.id == called] or [one for one in waiting if name in ("", one.name)]
        if fitting:
            waiting.remove(fitting[0])
            name = fitting[0].name
        yield ResultSlot(called, name, message, "content")
