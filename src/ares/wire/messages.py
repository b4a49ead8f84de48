"""Anthropic's Messages API."""

from base64 import b64encode
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from ares.core import Attachment, Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.built_in_tools import built_in_schema
from ares.wire.chat import content_text
from ares.wire.history import RESEND, well_formed
from ares.wire.model_api import (
    Edit,
    Ending,
    Json,
    ModelApi,
    ModelReply,
    ModelRequest,
    Provider,
    ResultSlot,
    function_schema,
    new_id,
)
from ares.wire.payloads import as_list, as_mapping, as_text, objects_in, other_fields, text_of, token_count
from ares.wire.replies import TRUNCATED, checked, wrong_format
from ares.wire.tool_calls import full_name

_ROUTINE = {"id", "type", "role", "model", "content", "stop_reason", "stop_sequence", "usage"}
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    # The provider's own tools were still at work.
    "pause_turn": TRUNCATED,
    "schema_enforcement_failed": "error",
}
_ENDINGS: dict[str, Ending] = {
    TRUNCATED: "broken",
    "max_tokens": "limit",
    "model_context_window_exceeded": "limit",
    "refusal": "filtered",
    "pause_turn": "paused",
}
_PIECES = {"text": "text", "thinking": "thinking", "signature": "signature", "partial_json": "input"}
_HOSTED = ("web_search", "web_fetch", "code_execution", "mcp")
_MOST_REMEMBERED = 20_000
_STOPPED = "This call was not made."


def write_conversation(messages: Sequence[Message]) -> Json:
    """`system` and `messages`. The results of calls open the user's next message."""
    entries: list[Json] = []
    for message in well_formed([message for message in messages if message.role != "system"]):
        role = "assistant" if message.role == "assistant" else "user"
        if not entries or entries[-1]["role"] != role:
            entries.append({"role": role, "content": []})
        entries[-1]["content"] += _blocks(message)
    system = "\n\n".join(message.text for message in messages if message.role == "system")
    return {"system": system, "messages": entries} if system else {"messages": entries}


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}]
    blocks = [*as_list(message.extra.get(RESEND)), *map(_attached, message.attachments)]
    if message.text.strip() or not (message.tool_calls or message.attachments):
        blocks.append({"type": "text", "text": message.text})
    return [*blocks, *map(write_call, message.tool_calls)]


def write_call(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": as_mapping(parse_arguments(call.arguments))}


def write_tool(tool: Mapping[str, Any]) -> Json:
    """From an OpenAI-style schema."""
    if "function" not in tool:
        return dict(tool)
    about = {key: value for key, value in tool["function"].items() if key in ("name", "description")}
    return {**about, "input_schema": tool["function"].get("parameters") or {"type": "object"}}


def _attached(attachment: Attachment) -> Json:
    source = {"type": "base64", "media_type": attachment.media_type, "data": b64encode(attachment.data).decode()}
    if attachment.media_type.startswith("text/"):
        source = {"type": "text", "media_type": "text/plain", "data": attachment.data.decode(errors="replace")}
    return {"type": "image" if attachment.kind == "image" else "document", "source": source}


def blocks_in(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [as_mapping(block) for block in as_list(message.get("content"))]


def is_call(block: object) -> bool:
    return as_mapping(block).get("type") == "tool_use"


def read_call(block: Mapping[str, Any]) -> ToolCall:
    name = full_name(block.get("toolset_name"), as_text(block.get("name")))
    return ToolCall(name, as_text(block.get("input")), as_text(block.get("id")))


def hosted_calls(message: Mapping[str, Any]) -> tuple[ToolEvent, ...]:
    blocks = blocks_in(message)
    results = {as_text(block.get("tool_use_id")): block for block in blocks if "tool_use_id" in block}
    events = []
    for call in (read_call(block) for block in blocks if as_text(block.get("type")).endswith("_tool_use")):
        result = results.get(call.id, {})
        failed = result.get("is_error") or "error_code" in as_mapping(result.get("content"))
        # A search only tells the model which tools there are.
        event = call.event(result=text_of(result.get("content")), internal=call.name.startswith("tool_search_tool"))
        events.append(event.replace(fate="failed" if failed else "ran", certain=True))
    return tuple(events)


def read_usage(message: Mapping[str, Any]) -> tuple[int, int]:
    usage = as_mapping(message.get("usage"))
    inputs = (usage.get(f"{kind}input_tokens") for kind in ("", "cache_creation_", "cache_read_"))
    return sum(map(token_count, inputs)), token_count(usage.get("output_tokens"))


def read_message(payload: Any) -> Message:
    if not isinstance(as_mapping(payload).get("content"), list):
        return wrong_format(payload, "a message of Anthropic's API")
    blocks, ending = blocks_in(payload), as_text(payload.get("stop_reason"))
    texts = [as_text(block.get("text")) for block in blocks if block.get("type") == "text"]
    signed = [block for block in blocks if block.get("type") in ("thinking", "redacted_thinking")]
    prompt_tokens, completion_tokens = read_usage(payload)
    reply = Message(
        "assistant",
        "".join(texts),
        reasoning="\n".join(as_text(block.get("thinking")) for block in signed).strip(),
        tool_calls=tuple(map(read_call, filter(is_call, blocks))),
        no_content=not texts,
        blocked="provider" if ending == "refusal" else None,
        finish_reason=_FINISH_REASONS.get(ending, ending),
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
        extra=other_fields({**payload, RESEND: signed or None}, _ROUTINE),
        events=hosted_calls(payload),
    )
    return checked(reply, payload)


def join_events(events: Iterable[Any]) -> Json:
    """The message that a stream adds up to. One that just stops has the stop reason "truncated"."""
    top: Json = {}
    usage: Json = {}
    blocks: dict[str, Json] = {}
    pieces: dict[tuple[str, str], list[str]] = {}
    for event in map(as_mapping, events):
        kind, place = event.get("type"), as_text(event.get("index"))
        delta = as_mapping(event.get("delta"))
        top |= delta if kind == "message_delta" else as_mapping(event.get("message"))
        counts = as_mapping(event.get("usage") or as_mapping(event.get("message")).get("usage"))
        usage |= {key: count for key, count in counts.items() if count is not None}
        if event.get("error"):
            top["error"] = event["error"]
        elif kind == "content_block_start":
            blocks[place] = dict(as_mapping(event.get("content_block")))
        elif kind == "content_block_delta":
            for key in _PIECES.keys() & delta.keys():
                pieces.setdefault((place, _PIECES[key]), []).append(as_text(delta[key]))
    for (place, key), texts in pieces.items():
        block, text = blocks.setdefault(place, {"type": "text"}), "".join(texts)
        if text:
            block[key] = parse_arguments(text) if key == "input" else as_text(block.get(key)) + text
    content = [*blocks_in(top), *blocks.values()]
    return {**top, "content": content, "usage": usage, "stop_reason": top.get("stop_reason") or TRUNCATED}


class _Gap(NamedTuple):
    """What a thread on the server lacks after one reply."""

    # How a request names the last state that the server does know.
    thread: Json
    entries: list[Json]


class MessagesApi(ModelApi):
    route = r"POST (?:.*/v1)?/messages/?"
    address_variables = {"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_URL": "", "ANTHROPIC_API_BASE": ""}
    key_variable = "ANTHROPIC_API_KEY"
    provider: ClassVar[Provider] = "anthropic"
    reply_keys = ("content",)

    def __init__(self) -> None:
        # By the id of a reply in a thread, a gap. By that of a call which a program has made, None.
        self._known: OrderedDict[str, _Gap | None] = OrderedDict()

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        entries = objects_in(body.get("messages"))
        names: dict[str, str] = {}
        of_programs = set()
        results = []
        offered = objects_in(body.get("tools"))
        for block in (block for entry in entries for block in objects_in(entry.get("content"))):
            offered += _added_tools(block)
            if is_call(block):
                call = read_call(block)
                names[call.id] = call.name
                if _by_program(block):
                    of_programs.add(call.id)
            elif block.get("type") == "tool_result":
                called = as_text(block.get("tool_use_id"))
                failed = bool(block.get("is_error")) or block.get("status") == "failed"
                results.append(ResultSlot(called, names.get(called, ""), block, "content", failed))
                results[-1].for_program = called in of_programs or called in self._known
        tools = [
            *(schema for tool in offered for schema in _schemas_of(tool)),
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
            links=[*names, *filter(None, [_previous_id(body)])],
            history=entries,
            output=as_mapping(form.get("schema")) if form else None,
            must_call=choice.get("type") in ("any", "tool"),
            forced=as_text(choice.get("name")),
        )

    def read_reply(self, payload: Json) -> ModelReply:
        blocks = blocks_in(payload)
        calls = tuple(map(read_call, filter(is_call, blocks)))
        ending = _ENDINGS.get(as_text(payload.get("stop_reason")), "whole")
        emitted = (block.get("content") for block in blocks if as_text(block.get("type")).endswith("_tool_result"))
        return ModelReply(
            calls,
            (content_text(blocks),),
            ending,
            *read_usage(payload),
            links=(as_text(payload.get("id")),),
            hosted=hosted_calls(payload),
            program_outputs=tuple(map(as_text, emitted)),
        )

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
        # Any other reason may tell the application to discard the reply, and must still do so.
        if (ending := payload.get("stop_reason")) in (None, "tool_use", "end_turn", TRUNCATED):
            ending = "tool_use" if any(map(is_call, content)) else "end_turn"
        return {**payload, "content": content, "stop_reason": ending}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        whole = self.join(events)
        gone = {call.id for call in edit.dropped}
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
        return join_events(events)

    def may_change(self, event: Any) -> bool:
        fields = as_mapping(event)
        blocks = (fields.get("content_block"), *blocks_in(as_mapping(fields.get("message"))))
        return fields.get("type") in ("message_delta", "message_stop") or any(map(is_call, blocks))

    def is_last(self, event: Any) -> bool:
        return as_mapping(event).get("type") == "message_stop"

    def mend_history(self, body: Json) -> bool:
        if not (gap := self._known.get(_previous_id(body))):
            return False
        body["thread"] = gap.thread
        body["messages"] = _alternating([*gap.entries, *objects_in(body.get("messages"))])
        return True

    def note_history(self, body: Json, payload: Json, edit: Edit | None, *, played: bool) -> None:
        self._known |= {read_call(block).id: None for block in blocks_in(payload) if _by_program(block)}
        if edit and (thread := body.get("thread")):
            reply_id, added = as_text(payload.get("id")), _added(edit)
            said = [{"role": "assistant", "content": added}] if added else []
            if played:
                gap = _Gap(thread, [*objects_in(body.get("messages")), *said])
            else:
                stopped = [block for block in blocks_in(payload) if is_call(block) and read_call(block) in edit.dropped]
                results = {"role": "user", "content": list(map(_stopped_result, stopped))}
                gap = _Gap({"type": "continue", "previous_message_id": reply_id}, [results, *said])
            self._known[reply_id] = gap
        while len(self._known) > _MOST_REMEMBERED:
            self._known.popitem(last=False)


def _previous_id(body: Json) -> str:
    return as_text(as_mapping(body.get("thread")).get("previous_message_id"))


def _stopped_result(call: Mapping[str, Any]) -> Json:
    result = {"type": "tool_result", "tool_use_id": call.get("id"), "content": _STOPPED, "is_error": True}
    return result | {"toolset_name": call["toolset_name"]} if call.get("toolset_name") else result


def _alternating(entries: list[Json]) -> list[Json]:
    """All the results of one reply's calls must stand in one message."""
    joined: list[Json] = []
    for entry in entries:
        if joined and joined[-1].get("role") == entry.get("role"):
            earlier = joined.pop()
            entry = {**entry, "content": [*_as_blocks(earlier), *_as_blocks(entry)]}
        joined.append(entry)
    return joined


def _as_blocks(entry: Json) -> list[Any]:
    content = entry.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)


def _by_program(block: Mapping[str, Any]) -> bool:
    return is_call(block) and as_mapping(block.get("caller")).get("type") not in (None, "direct")


def _added_tools(block: Json) -> list[Json]:
    """Those that a block defines in mid-conversation. A compaction repeats the earlier ones."""
    additions = [one for one in (block, *objects_in(block.get("tool_changes"))) if one.get("type") == "tool_addition"]
    return objects_in([as_mapping(addition.get("tool")).get("definition") for addition in additions])


def _schemas_of(tool: Json) -> Iterator[Json]:
    if "input_schema" in tool:
        yield function_schema(tool, "input_schema")
        return
    yield built_in_schema(tool) or {key: tool[key] for key in ("type", "name") if key in tool}
    # A toolset's members are not listed. ARES can ask for the one that harms nothing.
    family, is_toolset, _ = as_text(tool.get("type")).partition("_toolset_")
    if is_toolset and family in ("computer", "browser"):
        yield function_schema({"name": f"{family}.screenshot"}) | {"namespace": family}


def _kept(message: Json, edit: Edit) -> list[Any]:
    return [block for block in blocks_in(message) if not (is_call(block) and read_call(block) in edit.dropped)]


def _added(edit: Edit) -> list[Json]:
    if edit.call and (family := edit.tool.get("namespace")):
        return [write_call(edit.call) | {"name": edit.call.name.removeprefix(f"{family}."), "toolset_name": family}]
    if edit.call:
        return [write_call(edit.call)]
    return [{"type": "text", "text": edit.text}] if edit.text else []


def _block_events(block: Json, index: int) -> Iterator[Json]:
    if is_call(block):
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": as_text(block["input"])}
    else:
        empty = {**block, "text": ""}
        delta = {"type": "text_delta", "text": block["text"]}
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
