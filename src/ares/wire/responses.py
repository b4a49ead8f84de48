"""OpenAI's Responses API."""

import re
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ares.core import Attachment, CallError, Message
from ares.core.text import split_reasoning
from ares.wire.chat import ChatApi, content_text
from ares.wire.history import RESEND, well_formed
from ares.wire.model_api import (
    Edit,
    Ending,
    Json,
    ModelApi,
    ModelReply,
    ModelRequest,
    ResultSlot,
    new_id,
)
from ares.wire.payloads import as_list, as_mapping, as_text, data_url, objects_in, other_fields, text_of, token_count
from ares.wire.replies import TRUNCATED, checked, keeping, wrong_format
from ares.wire.response_calls import (
    by_program,
    calls_in,
    hosted_calls,
    is_call,
    items_in,
    read_call,
    read_result,
    runs_unasked,
    tools_in,
    write_call,
    write_call_of,
    write_stopped,
)
from ares.wire.usage import with_usage

_ENDS = ("response.completed", "response.incomplete", "response.failed", "error")
_FINISH_REASONS = {"completed": "stop", "max_output_tokens": "length", "reasoning_deadline_exceeded": "time_limit"}
# By the reason for which a response is incomplete, or else by its status. Any other has broken off.
_ENDINGS: dict[str, Ending] = {
    "": "whole",
    "completed": "whole",
    "max_output_tokens": "limit",
    "max_tokens": "limit",
    "content_filter": "filtered",
    "queued": "queued",
    "in_progress": "queued",
}
_MOST_REMEMBERED = 20_000
# The calls whose text is streamed: the key that holds it, and what its events are called.
_STREAMED = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}


def write_input(messages: Sequence[Message]) -> list[Json]:
    items: list[Json] = []
    for message in well_formed(messages):
        items += as_list(message.extra.get(RESEND))
        if message.role == "tool":
            items.append({"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text})
        elif message.attachments:
            parts = [{"type": "input_text", "text": message.text}, *map(_attached, message.attachments)]
            items.append({"role": message.role, "content": parts})
        elif message.text.strip() or not message.tool_calls:
            items.append({"role": message.role, "content": message.text})
        items += map(write_call, message.tool_calls)
    return items


def write_sequel(reply: Message, prompt: Message) -> list[Json]:
    """For a server that has stored the reply: a result for each of its calls, and the next prompt."""
    return write_input([message for message in well_formed([reply, prompt]) if message.role != "assistant"])


def write_tool(tool: Mapping[str, Any]) -> Json:
    """From an OpenAI-style schema. Unlike Chat Completions, this API is strict by default."""
    return {"type": "function", "strict": False, **tool["function"]} if "function" in tool else dict(tool)


def _attached(attachment: Attachment) -> Json:
    if attachment.kind == "image":
        return {"type": "input_image", "image_url": data_url(attachment), "detail": "auto"}
    return {"type": "input_file", "filename": attachment.name or "file.pdf", "file_data": data_url(attachment)}


def read_response(payload: Any) -> Message:
    if not isinstance(as_mapping(payload).get("output"), list):
        return wrong_format(payload, "a response of the Responses API")
    items = items_in(payload)
    parts = [
        as_mapping(part) for item in items if item.get("type") == "message" for part in as_list(item.get("content"))
    ]
    text, thoughts = split_reasoning("".join(as_text(part.get("text") or part.get("refusal")) for part in parts))
    reasoning = [item for item in items if item.get("type") == "reasoning"]
    ending = _ending_of(payload)
    signed = [item for item in reasoning if item.get("encrypted_content")]
    reply = Message(
        "assistant",
        text,
        reasoning="\n".join(text_of(item.get("content") or item.get("summary") or "") for item in reasoning)
        or thoughts,
        tool_calls=calls_in(payload),
        no_content=not parts,
        refusal=any(part.get("refusal") for part in parts),
        blocked="provider" if ending == "content_filter" else None,
        finish_reason=_FINISH_REASONS.get(ending, ending),
        extra=other_fields(
            {"id": payload.get("id"), "metadata": payload.get("metadata") or None, RESEND: signed or None}, ()
        ),
        events=hosted_calls(payload),
    )
    if ending in ("queued", "in_progress"):
        raise keeping(CallError("the response is not finished. Do not ask for it in the background."), reply)
    return checked(with_usage(reply, payload), payload)


def _ending_of(response: Mapping[str, Any]) -> str:
    return as_text(as_mapping(response.get("incomplete_details")).get("reason") or response.get("status"))


def join_events(events: Iterable[Any]) -> Json:
    """The response that a stream adds up to. One that just stops has the status "truncated"."""
    top: Json = {}
    items: dict[str, Mapping[str, Any]] = {}
    pieces: dict[tuple[str, str], list[str]] = {}
    done = set()
    for event in map(as_mapping, events):
        kind, place = as_text(event.get("type")), as_text(event.get("output_index", 0))
        top |= as_mapping(event.get("response"))
        if kind == "error" or event.get("error"):
            top |= {"status": "failed", "error": event.get("error") or event}
        elif kind.startswith("response.output_item."):
            items[place] = as_mapping(event.get("item"))
            pieces = {key: texts for key, texts in pieces.items() if key[0] != place}
            if kind.endswith(".done"):
                done.add(place)
        elif kind in ("response.function_call_arguments.done", "response.custom_tool_call_input.done"):
            if whole := as_text(event.get("arguments", event.get("input"))):
                pieces[place, kind.replace(".done", ".delta")] = [whole]
        elif kind.endswith(".delta"):
            pieces.setdefault((place, kind), []).append(as_text(event.get("delta")))
    for (place, kind), texts in pieces.items():
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            part = {"text" if "text" in kind else "refusal": "".join(texts)}
            items[place] = {**items.get(place, {}), "type": "message", "content": [part]}
        elif streamed_call := _STREAMED.get(as_text(items.get(place, {}).get("type"))):
            items[place] = {**items[place], streamed_call[0]: "".join(texts)}
        elif kind == "response.shell_call_command.delta" and place in items:
            items[place] = {**items[place], "action": {"commands": ["".join(texts)]}}
    # Some servers leave items out of the last event, and others give them only there.
    streamed = {read_call(item).id for item in items.values()}
    final = items_in(top)
    finished = {read_call(item).id: item for item in final if is_call(item)}
    items |= {place: finished.get(read_call(item).id, item) for place, item in items.items() if place not in done}
    unstreamed = [item for item in final if is_call(item) and read_call(item).id not in streamed]
    output = [*items.values(), *unstreamed] if items else final
    ended = top.get("status") not in (None, "queued", "in_progress")
    return {**top, "output": output, "status": top["status"] if ended else TRUNCATED}


class _Gap(NamedTuple):
    """What the upstream lacks after one response."""

    # The last response that it does know.
    previous: str | None
    items: list[Json]


class ResponsesApi(ModelApi):
    """The upstream keeps the history. It knows the calls that were stopped, and not what ARES said."""

    route = r"POST .*/responses/?|GET .*/responses/[^/]+|POST .*/responses/[^/]+/cancel"
    history_route = r"POST .*/responses/(?:compact|input_tokens)/?"
    address_variables = ChatApi.address_variables
    key_variable = ChatApi.key_variable
    reply_keys = ("output", "status")

    def __init__(self) -> None:
        # By the id of a response or a conversation, a gap. By an item's, what stands for it, if anything.
        # Also the calls that a program has made.
        self._known: OrderedDict[str, Any] = OrderedDict()

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        items = objects_in(body.get("input"))
        listing = [holder for holder in (body, *items) if holder.get("type") != "mcp_list_tools"]
        tools = [tool for holder in listing for tool in tools_in(holder)]
        rules = [item.get("content") for item in items if item.get("role") in ("system", "developer")]
        form = as_mapping(as_mapping(body.get("text")).get("format"))
        choice = body.get("tool_choice")
        named = (body.get("previous_response_id"), *(item.get(key) for item in items for key in ("id", "call_id")))
        fetched = re.findall(r"/responses/([^/]+)(?:/cancel)?$", path)
        forced = as_text(as_mapping(choice).get("name"))
        return ModelRequest(
            as_text(body.get("model")),
            bool(body.get("stream")),
            "\n\n".join(filter(None, map(content_text, (body.get("instructions"), *rules)))),
            tools,
            hosted=[as_text(tool.get("type")) for tool in tools if runs_unasked(tool)],
            results=list(self._results_in(items)),
            links=[link for link in map(as_text, (*named, _conversation_of(body), *fetched)) if link],
            history=_input(body),
            output=as_mapping(form.get("schema")) if form.get("type") in ("json_schema", "json_object") else None,
            must_call=choice == "required" or bool(forced),
            forced=forced,
        )

    def read_reply(self, payload: Json) -> ModelReply:
        items, usage = items_in(payload), as_mapping(payload.get("usage"))
        return ModelReply(
            calls_in(payload),
            ("".join(content_text(item.get("content")) for item in items if item.get("type") == "message"),),
            _ENDINGS.get(_ending_of(payload), "broken"),
            token_count(usage.get("input_tokens")),
            token_count(usage.get("output_tokens")),
            links=tuple(as_text(holder.get("id")) for holder in (payload, *items)),
            hosted=hosted_calls(payload),
            program_outputs=tuple(
                as_text(item.get("result")) for item in items if item.get("type") == "program_output"
            ),
        )

    def _results_in(self, items: list[Json]) -> Iterator[ResultSlot]:
        calls = {read_call(item).id: item for item in items if is_call(item)}
        for slot in filter(None, map(read_result, items)):
            call = calls.get(slot.call_id, {})
            slot.name = read_call(call).name
            slot.for_program |= by_program(call) or f"program {slot.call_id}" in self._known
            yield slot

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
        return {**payload, "output": [*kept, *_added_items(edit)]}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        begun = {event.get("output_index"): event["item"] for event in objects_in(list(events)) if "item" in event}
        items = self.join(events)["output"]
        # The last word on a call has its arguments; a stream that broke off has them only in its pieces.
        gone = {read_call(item).id for item in items if _is_dropped(item, edit)}
        kept = [place for place, item in begun.items() if not (is_call(item) and read_call(item).id in gone)]
        output = [item for item in items if not _is_dropped(item, edit)]
        edited: list[Json] = []
        for event in objects_in(list(events[sent:])):
            if event.get("type") in _ENDS and "response" in event:
                edited += (one for item in _added_items(edit) for one in _item_events(item, len(kept)))
                edited.append({**event, "response": {**event["response"], "output": [*output, *_added_items(edit)]}})
            elif "response" in event:
                edited.append({**event, "response": {**event["response"], "output": []}})
            elif event.get("output_index") in kept:
                edited.append({**event, "output_index": kept.index(event["output_index"])})
            elif "output_index" not in event:
                edited.append(event)
        return [{**event, "sequence_number": number} for number, event in enumerate(edited, sent)]

    def join(self, events: Sequence[Any]) -> Json:
        return join_events(events)

    def may_change(self, event: Any) -> bool:
        fields = as_mapping(event)
        items = (fields.get("item"), *items_in(as_mapping(fields.get("response"))))
        return self.is_last(event) or any(map(is_call, items))

    def is_last(self, event: Any) -> bool:
        return as_mapping(event).get("type") in _ENDS

    def can_be_answered_again(self, body: Json) -> bool:
        """A stored response can be continued many times. A conversation grows with each request."""
        return not (_conversation_of(body) or body.get("background"))

    def mend_history(self, body: Json) -> bool:
        items = _input(body)
        named = (self._known.get(as_text(item.get("id")), item) if isinstance(item, dict) else item for item in items)
        mended = [item for item in named if item]
        gap = self._known.get(as_text(body.get("previous_response_id")) or _conversation_of(body))
        if gap is None and mended == items:
            return False
        body["input"] = [*(gap.items if gap else ()), *mended]
        if gap and body.pop("previous_response_id", None) and gap.previous:
            body["previous_response_id"] = gap.previous
        return True

    def note_history(self, body: Json, payload: Json, edit: Edit | None, *, played: bool) -> None:
        conversation = _conversation_of(body)
        self._known.pop(conversation, None)
        for item in filter(by_program, items_in(payload)):
            self._keep(f"program {read_call(item).id}", True)
        if edit is None:
            return
        said = []
        for item in _added_items(edit):
            said.append({key: value for key, value in item.items() if key not in ("id", "status")})
            self._keep(item["id"], said[-1])
        output = items_in(payload)
        stopped = [item for item in output if _is_dropped(item, edit)]
        # A reasoning item may not come back without the item that followed it.
        for before, following in pairwise(output):
            if following in stopped and before.get("type") == "reasoning":
                self._keep(as_text(before.get("id")), None)
        if played:
            gap = _Gap(body.get("previous_response_id"), [*_input(body), *said])
        else:
            gap = _Gap(payload.get("id"), [*map(write_stopped, stopped), *said])
        self._keep(conversation or as_text(payload.get("id")), gap)

    def _keep(self, key: str, value: Any) -> None:
        if key:
            self._known[key] = value
        if len(self._known) > _MOST_REMEMBERED:
            self._known.popitem(last=False)


def _conversation_of(body: Json) -> str:
    named = body.get("conversation")
    return as_text(named.get("id") if isinstance(named, dict) else named)


def _added_items(edit: Edit) -> list[Json]:
    if edit.call:
        return [write_call_of(edit.tool, edit.call) | {"id": f"fc{edit.id}", "status": "completed"}]
    part = {"type": "output_text", "text": edit.text, "annotations": []}
    message = {"type": "message", "id": f"msg{edit.id}", "role": "assistant", "status": "completed", "content": [part]}
    return [message] if edit.text else []


def _is_dropped(item: Any, edit: Edit) -> bool:
    return is_call(item) and read_call(item) in edit.dropped


def _item_events(item: Json, place: int) -> Iterator[Json]:
    def event(kind: str, **fields: Any) -> Json:
        return {"type": f"response.{kind}", "output_index": place, **fields}

    if item["type"] in _STREAMED:
        key, name = _STREAMED[item["type"]]
        yield event("output_item.added", item={**item, key: "", "status": "in_progress"})
        yield event(f"{name}.delta", item_id=item["id"], delta=item[key])
        yield event(f"{name}.done", item_id=item["id"], name=item["name"], **{key: item[key]})
    elif is_call(item):
        yield event("output_item.added", item={**item, "status": "in_progress"})
    else:
        part, within = item["content"][0], {"item_id": item["id"], "content_index": 0}
        yield event("output_item.added", item={**item, "content": [], "status": "in_progress"})
        yield event("content_part.added", **within, part={**part, "text": ""})
        yield event("output_text.delta", **within, delta=part["text"], logprobs=[])
        yield event("output_text.done", **within, text=part["text"], logprobs=[])
        yield event("content_part.done", **within, part=part)
    yield event("output_item.done", item=item)


def _input(body: Json) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else as_list(given)
