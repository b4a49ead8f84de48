"""Anthropic's Messages API."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ares.core import Attachment, Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.history import RESEND, well_formed
from ares.wire.payloads import as_list, as_mapping, as_text, other_fields, text_of, token_count
from ares.wire.replies import TRUNCATED, checked, wrong_format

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
_PIECES = {"text": "text", "thinking": "thinking", "signature": "signature", "partial_json": "input"}


def write_conversation(messages: Sequence[Message]) -> dict[str, Any]:
    """`system` and `messages`. The results of calls open the user's next message."""
    entries: list[dict[str, Any]] = []
    for message in well_formed([message for message in messages if message.role != "system"]):
        role = "assistant" if message.role == "assistant" else "user"
        if not entries or entries[-1]["role"] != role:
            entries.append({"role": role, "content": []})
        entries[-1]["content"] += _blocks(message)
    system = "\n\n".join(message.text for message in messages if message.role == "system")
    return {"system": system, "messages": entries} if system else {"messages": entries}


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}]
    beside = [*as_list(message.extra.get(RESEND)), *map(_attached, message.attachments)]
    has_text = message.text.strip() or not (message.tool_calls or message.attachments)
    return [
        *beside,
        *([{"type": "text", "text": message.text}] if has_text else ()),
        *map(write_call, message.tool_calls),
    ]


def write_call(call: ToolCall) -> dict[str, Any]:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": as_mapping(parse_arguments(call.arguments))}


def write_tool(tool: Mapping[str, Any]) -> dict[str, Any]:
    """From an OpenAI-style schema."""
    if "function" not in tool:
        return dict(tool)
    about = {key: value for key, value in tool["function"].items() if key in ("name", "description")}
    return {**about, "input_schema": tool["function"].get("parameters") or {"type": "object"}}


def _attached(attachment: Attachment) -> dict[str, Any]:
    source = {"type": "base64", "media_type": attachment.media_type, "data": b64encode(attachment.data).decode()}
    if attachment.media_type.startswith("text/"):
        source = {"type": "text", "media_type": "text/plain", "data": attachment.data.decode(errors="replace")}
    return {"type": "image" if attachment.kind == "image" else "document", "source": source}


def blocks_in(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [as_mapping(block) for block in as_list(message.get("content"))]


def is_call(block: object) -> bool:
    return as_mapping(block).get("type") == "tool_use"


def read_call(block: Mapping[str, Any]) -> ToolCall:
    return ToolCall(as_text(block.get("name")), as_text(block.get("input")), as_text(block.get("id")))


def hosted_calls(message: Mapping[str, Any]) -> tuple[ToolEvent, ...]:
    blocks = blocks_in(message)
    results = {as_text(block.get("tool_use_id")): block for block in blocks if "tool_use_id" in block}
    events = []
    for call in (read_call(block) for block in blocks if as_text(block.get("type")).endswith("_tool_use")):
        result = results.get(call.id, {})
        failed = result.get("is_error") or "error_code" in as_mapping(result.get("content"))
        events.append(
            call.event(result=text_of(result.get("content")), fate="failed" if failed else "ran", certain=True)
        )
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


def join_events(events: Iterable[Any]) -> dict[str, Any]:
    """The message that a stream adds up to. One that just stops has the stop reason "truncated"."""
    top: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[str, dict[str, Any]] = {}
    pieces: dict[tuple[str, str], list[str]] = {}
    for event in map(as_mapping, events):
        kind, place, delta = event.get("type"), as_text(event.get("index")), as_mapping(event.get("delta"))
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
