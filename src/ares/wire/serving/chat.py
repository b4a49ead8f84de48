"""Chat Completions."""

import time
from collections.abc import Sequence
from typing import Any

from ares.core import ToolCall
from ares.wire import chat
from ares.wire.payloads import as_mapping, as_text, token_count
from ares.wire.serving.api import (
    Edit,
    Json,
    ModelApi,
    ModelReply,
    ModelRequest,
    Result,
    function_schema,
    new_id,
    objects_in,
)
from ares.wire.streams import DONE

_CALL_KEYS = ("tool_calls", "function_call")


class ChatApi(ModelApi):
    names_events = False

    def read_request(self, body: Json) -> ModelRequest:
        messages, names, results = objects_in(body.get("messages")), dict[str, str](), []
        for message in messages:
            names |= {call.id: call.name for call in map(_read_call, _calls_in(message))}
            if message.get("role") in ("tool", "function"):
                called = as_text(message.get("tool_call_id"))
                results.append(Result(called, names.get(called) or as_text(message.get("name")), message, "content"))
        offered = [
            *objects_in(body.get("tools")),
            *({"function": about} for about in objects_in(body.get("functions"))),
        ]
        rules = (message.get("content") for message in messages if message.get("role") in ("system", "developer"))
        form, choice = as_mapping(body.get("response_format")), body.get("tool_choice")
        output = as_mapping(as_mapping(form.get("json_schema")).get("schema"))
        forced = as_text(as_mapping(as_mapping(choice).get("function")).get("name"))
        return ModelRequest(
            as_text(body.get("model")),
            bool(body.get("stream")),
            "\n\n".join(map(chat.content_text, rules)),
            [function_schema(as_mapping(tool["function"])) if "function" in tool else tool for tool in offered],
            hosted=["web_search"] if "web_search_options" in body else [],
            results=results,
            links=[*names],
            output=output if form.get("type") in ("json_schema", "json_object") else None,
            must_call=choice in ("required", "any") or bool(forced),
            forced=forced,
        )

    def read_reply(self, payload: Json) -> ModelReply:
        messages = [as_mapping(choice.get("message")) for choice in objects_in(payload.get("choices"))]
        usage = as_mapping(payload.get("usage"))
        return ModelReply(
            tuple(_read_call(call) for message in messages for call in _calls_in(message)),
            all(chat.content_text(message.get("content")).strip() for message in messages),
            token_count(usage.get("prompt_tokens")),
            token_count(usage.get("completion_tokens")),
        )

    def blank(self, model: str) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", "content": None}, "finish_reason": "stop"}
        about = {"id": new_id("chatcmpl"), "object": "chat.completion", "created": int(time.time()), "model": model}
        return {**about, "choices": [choice], "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}

    def blank_stream(self, blank: Json) -> list[Any]:
        choice = {"index": 0, "delta": {"role": "assistant"}, "finish_reason": "stop"}
        return [{**blank, "object": "chat.completion.chunk", "choices": [choice]}, DONE]

    def edited(self, payload: Json, edit: Edit) -> Json:
        choices = []
        for choice in objects_in(payload.get("choices")):
            message = _without_calls(as_mapping(choice.get("message")))
            calls = _calls_after(choice, edit)
            message |= {"content": edit.text} if edit.text else {}
            message |= {"tool_calls": calls} if calls else {}
            choices.append({**choice, "message": message, "finish_reason": "tool_calls" if calls else "stop"})
        return {**payload, "choices": choices}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        whole = self.join(events)
        about = {key: value for key, value in whole.items() if key not in ("choices", "usage")}
        bare, closing = list[Any](), list[Any]()
        for event in events[sent:]:
            if choices := objects_in(as_mapping(event).get("choices")):
                bare.append({**event, "choices": list(map(_only_text, choices))})
            else:
                closing.append(event)
        for choice in whole["choices"]:
            calls = [{**call, "index": index} for index, call in enumerate(_calls_after(choice, edit))]
            delta = {"role": "assistant"} | ({"content": edit.text} if edit.text else {"tool_calls": calls or None})
            for said, ending in ((delta, None), ({}, "tool_calls" if calls else "stop")):
                bare.append({**about, "choices": [{"index": choice["index"], "delta": said, "finish_reason": ending}]})
        return [*bare, *closing]

    def join(self, events: Sequence[Any]) -> Json:
        chunks = objects_in(list(events))
        apart: dict[int, list[Json]] = {}
        for chunk in chunks:
            for choice in objects_in(chunk.get("choices")):
                apart.setdefault(token_count(choice.get("index")), []).append({"choices": [{**choice, "index": 0}]})
        choices = [{**chat.join_chunks(own)[0]["choices"][0], "index": index} for index, own in apart.items()]
        return {key: value for chunk in chunks for key, value in chunk.items() if value} | {"choices": choices}

    def may_change(self, event: Any) -> bool:
        choices = objects_in(as_mapping(event).get("choices"))
        return any(
            choice.get("finish_reason") or _calls_in(choice.get("delta") or choice.get("message")) for choice in choices
        )

    def is_last(self, event: Any) -> bool:
        return bool(event == DONE)


def _calls_in(message: object) -> list[Json]:
    fields = as_mapping(message)
    old_style = [{"function": fields["function_call"]}] if fields.get("function_call") else []
    return objects_in(fields.get("tool_calls")) + old_style


def _read_call(call: Json) -> ToolCall:
    inner = as_mapping(call.get("function") or call.get("custom"))
    return ToolCall(
        as_text(inner.get("name")), as_text(inner.get("arguments", inner.get("input"))), as_text(call.get("id"))
    )


def _calls_after(choice: Json, edit: Edit) -> list[Json]:
    calls = _calls_in(choice.get("message"))
    kept = [call for call in calls if _read_call(call) not in edit.dropped]
    # Gemini signs the first call of a turn, and wants the signature back on whichever comes first.
    if kept and "extra_content" in calls[0]:
        kept[0] = {"extra_content": calls[0]["extra_content"], **kept[0]}
    return [*kept, chat.write_call(edit.call)] if edit.call else kept


def _without_calls(message: Any) -> Json:
    return {key: value for key, value in message.items() if key not in _CALL_KEYS}


def _only_text(choice: Json) -> Json:
    delta = _without_calls(as_mapping(choice.get("delta") or choice.get("message")))
    return {"index": choice.get("index", 0), "delta": delta, "finish_reason": None}
