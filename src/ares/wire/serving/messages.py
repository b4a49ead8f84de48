"""Anthropic's Messages."""

from collections.abc import Iterator, Sequence
from typing import Any

from ares.wire import messages
from ares.wire.chat import content_text
from ares.wire.messages import blocks_in, is_call, read_call
from ares.wire.payloads import as_mapping, as_text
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

_HOSTED = ("web_search", "web_fetch", "code_execution", "mcp")


class MessagesApi(ModelApi):
    def read_request(self, body: Json) -> ModelRequest:
        entries, names, results = objects_in(body.get("messages")), dict[str, str](), []
        for block in (block for entry in entries for block in objects_in(entry.get("content"))):
            if is_call(block):
                names[as_text(block.get("id"))] = as_text(block.get("name"))
            elif block.get("type") == "tool_result":
                called = as_text(block.get("tool_use_id"))
                results.append(Result(called, names.get(called, ""), block, "content", bool(block.get("is_error"))))
        tools = [
            *map(_tool, objects_in(body.get("tools"))),
            *({"type": "mcp"} for _ in objects_in(body.get("mcp_servers"))),
        ]
        rules = [body.get("system"), *(entry.get("content") for entry in entries if entry.get("role") == "system")]
        form = as_mapping(as_mapping(body.get("output_config")).get("format") or body.get("output_format"))
        choice = as_mapping(body.get("tool_choice"))
        return ModelRequest(
            as_text(body.get("model")),
            bool(body.get("stream")),
            "\n\n".join(filter(None, map(content_text, rules))),
            tools,
            hosted=[kind for tool in tools if (kind := as_text(tool.get("type"))).startswith(_HOSTED)],
            results=results,
            links=[*names],
            output=as_mapping(form.get("schema")) if form else None,
            must_call=choice.get("type") in ("any", "tool"),
            forced=as_text(choice.get("name")),
        )

    def read_reply(self, payload: Json) -> ModelReply:
        blocks = blocks_in(payload)
        calls, has_text = tuple(map(read_call, filter(is_call, blocks))), bool(content_text(blocks).strip())
        return ModelReply(calls, has_text, *messages.read_usage(payload), hosted=messages.hosted_calls(payload))

    def blank(self, model: str) -> Json:
        about = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
        return {
            **about,
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def blank_stream(self, blank: Json) -> list[Any]:
        return [
            {"type": "message_start", "message": {**blank, "stop_reason": None}},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn", "stop_sequence": None},
                "usage": blank["usage"],
            },
            {"type": "message_stop"},
        ]

    def edited(self, payload: Json, edit: Edit) -> Json:
        kept = [block for block in _kept(payload, edit) if not (edit.text and block.get("type") == "text")]
        content = [*kept, *_added(edit)]
        return {**payload, "content": content, "stop_reason": "tool_use" if any(map(is_call, content)) else "end_turn"}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        whole, gone = self.join(events), {call.id for call in edit.dropped}
        begun = [event for event in objects_in(list(events)) if "content_block" in event]
        kept = [
            one.get("index")
            for one in begun
            if not (is_call(one["content_block"]) and read_call(one["content_block"]).id in gone)
        ]
        edited: list[Json] = []
        for event in objects_in(list(events[sent:])):
            if event.get("type") == "message_start":
                edited.append({**event, "message": {**event["message"], "content": _kept(event["message"], edit)}})
            elif event.get("type") == "message_delta":
                edited += (one for block in _added(edit) for one in _block_events(block, len(kept)))
                ending = self.edited(whole, edit)["stop_reason"]
                edited.append({**event, "delta": {**as_mapping(event.get("delta")), "stop_reason": ending}})
            elif "index" not in event:
                edited.append(event)
            elif event["index"] in kept:
                edited.append({**event, "index": kept.index(event["index"])})
        return edited

    def join(self, events: Sequence[Any]) -> Json:
        return messages.join_events(events)

    def may_change(self, event: Any) -> bool:
        fields = as_mapping(event)
        blocks = (fields.get("content_block"), *blocks_in(as_mapping(fields.get("message"))))
        return fields.get("type") in ("message_delta", "message_stop") or any(map(is_call, blocks))

    def is_last(self, event: Any) -> bool:
        return as_mapping(event).get("type") == "message_stop"


def _tool(tool: Json) -> Json:
    if "input_schema" in tool:
        return function_schema(tool, "input_schema")
    return {key: tool[key] for key in ("type", "name") if key in tool}


def _kept(message: Json, edit: Edit) -> list[Any]:
    return [block for block in blocks_in(message) if not (is_call(block) and read_call(block) in edit.dropped)]


def _added(edit: Edit) -> list[Json]:
    if edit.call:
        return [messages.write_call(edit.call)]
    return [{"type": "text", "text": edit.text}] if edit.text else []


def _block_events(block: Json, index: int) -> Iterator[Json]:
    if is_call(block):
        empty, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": as_text(block["input"])}
    else:
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
