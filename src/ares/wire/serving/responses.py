"""Responses."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from ares.wire import responses
from ares.wire.chat import content_text
from ares.wire.payloads import as_mapping, as_text, token_count
from ares.wire.responses import ENDS, is_call, items_in, read_call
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

_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")


class ResponsesApi(ModelApi):
    def read_request(self, body: Json) -> ModelRequest:
        items, names, results = objects_in(body.get("input")), dict[str, str](), []
        for item in items:
            called = as_text(item.get("call_id"))
            if is_call(item):
                names[called] = read_call(item).name
            elif as_text(item.get("type")).endswith("_call_output"):
                results.append(Result(called, names.get(called, ""), item, "output", item.get("status") == "failed"))
        tools = [tool for holder in (body, *items) if holder.get("type") != "mcp_list_tools" for tool in _tools(holder)]
        rules = [item.get("content") for item in items if item.get("role") in ("system", "developer")]
        form, choice = as_mapping(as_mapping(body.get("text")).get("format")), body.get("tool_choice")
        named = (body.get("previous_response_id"), *(item.get(key) for item in items for key in ("id", "call_id")))
        forced = as_text(as_mapping(choice).get("name"))
        return ModelRequest(
            as_text(body.get("model")),
            bool(body.get("stream")),
            "\n\n".join(filter(None, map(content_text, (body.get("instructions"), *rules)))),
            tools,
            hosted=[kind for tool in tools if (kind := as_text(tool.get("type"))).startswith(_HOSTED)],
            results=results,
            links=[link for link in map(as_text, (*named, conversation_of(body))) if link],
            output=as_mapping(form.get("schema")) if form.get("type") in ("json_schema", "json_object") else None,
            must_call=choice == "required" or bool(forced),
            forced=forced,
        )

    def read_reply(self, payload: Json) -> ModelReply:
        items, usage = items_in(payload), as_mapping(payload.get("usage"))
        return ModelReply(
            tuple(map(read_call, filter(is_call, items))),
            any(content_text(item.get("content")).strip() for item in items if item.get("type") == "message"),
            token_count(usage.get("input_tokens")),
            token_count(usage.get("output_tokens")),
            links=tuple(as_text(holder.get("id")) for holder in (payload, *items)),
            hosted=responses.hosted_calls(payload),
        )

    def blank(self, model: str) -> Json:
        usage: Json = dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 0)
        usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        about = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": model}
        settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        return {**about, **settings, "status": "completed", "output": [], "usage": usage}

    def blank_stream(self, blank: Json) -> list[Any]:
        begun = {**blank, "status": "in_progress", "usage": None}
        return [{"type": "response.created", "response": begun}, {"type": "response.completed", "response": blank}]

    def edited(self, payload: Json, edit: Edit) -> Json:
        kept = [item for item in items_in(payload) if not _is_dropped(item, edit)]
        kept = [item for item in kept if not (edit.text and item.get("type") == "message")]
        return {**payload, "output": [*kept, *added_items(edit)]}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        begun = {event.get("output_index"): event["item"] for event in objects_in(list(events)) if "item" in event}
        items = self.join(events)["output"]
        # The last word on a call has its arguments; a stream that broke off has them only in its pieces.
        gone = {read_call(item).id for item in items if _is_dropped(item, edit)}
        kept = [place for place, item in begun.items() if not (is_call(item) and read_call(item).id in gone)]
        output = [item for item in items if not _is_dropped(item, edit)]
        edited: list[Json] = []
        for event in objects_in(list(events[sent:])):
            if event.get("type") in ENDS and "response" in event:
                edited += (one for item in added_items(edit) for one in _item_events(item, len(kept)))
                edited.append({**event, "response": {**event["response"], "output": [*output, *added_items(edit)]}})
            elif "response" in event:
                edited.append({**event, "response": {**event["response"], "output": []}})
            elif event.get("output_index") in kept:
                edited.append({**event, "output_index": kept.index(event["output_index"])})
            elif "output_index" not in event:
                edited.append(event)
        return [{**event, "sequence_number": number} for number, event in enumerate(edited, sent)]

    def join(self, events: Sequence[Any]) -> Json:
        return responses.join_events(events)

    def may_change(self, event: Any) -> bool:
        fields = as_mapping(event)
        items = (fields.get("item"), *items_in(as_mapping(fields.get("response"))))
        return self.is_last(event) or any(map(is_call, items))

    def is_last(self, event: Any) -> bool:
        return as_mapping(event).get("type") in ENDS


def conversation_of(body: Json) -> str:
    named = body.get("conversation")
    return as_text(named.get("id") if isinstance(named, dict) else named)


def added_items(edit: Edit) -> list[Json]:
    if edit.call:
        about = {"id": f"fc{edit.id}", "status": "completed"} | (
            {"namespace": edit.namespace} if edit.namespace else {}
        )
        return [responses.write_call(edit.call) | about]
    part = {"type": "output_text", "text": edit.text, "annotations": []}
    message = {"type": "message", "id": f"msg{edit.id}", "role": "assistant", "status": "completed", "content": [part]}
    return [message] if edit.text else []


def _is_dropped(item: Any, edit: Edit) -> bool:
    return is_call(item) and read_call(item) in edit.dropped


def _tools(holder: Json) -> Iterator[Json]:
    for tool in objects_in(holder.get("tools")):
        if tool.get("type") == "namespace":
            yield from ({**inner, "namespace": tool.get("name")} for inner in _tools(tool))
        elif tool.get("type") == "function":
            yield function_schema(tool)
        else:  # the rest of a hosted tool's settings may hold a key
            yield {key: tool[key] for key in ("type", "name", "description", "server_label") if key in tool}


def _item_events(item: Json, place: int) -> Iterator[Json]:
    def event(kind: str, **fields: Any) -> Json:
        return {"type": f"response.{kind}", "output_index": place, **fields}

    if is_call(item):
        yield event("output_item.added", item={**item, "arguments": "", "status": "in_progress"})
        yield event("function_call_arguments.delta", item_id=item["id"], delta=item["arguments"])
        yield event("function_call_arguments.done", item_id=item["id"], name=item["name"], arguments=item["arguments"])
    else:
        part, within = item["content"][0], {"item_id": item["id"], "content_index": 0}
        yield event("output_item.added", item={**item, "content": [], "status": "in_progress"})
        yield event("content_part.added", **within, part={**part, "text": ""})
        yield event("output_text.delta", **within, delta=part["text"], logprobs=[])
        yield event("output_text.done", **within, text=part["text"], logprobs=[])
        yield event("content_part.done", **within, part=part)
    yield event("output_item.done", item=item)
