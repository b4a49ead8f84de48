"""OpenAI's Responses API."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ares.core import Attachment, CallError, Message, ToolCall, ToolEvent
from ares.core.events import Fate, parse_arguments
from ares.core.text import split_reasoning
from ares.wire.history import RESEND, well_formed
from ares.wire.payloads import as_list, as_mapping, as_text, data_url, other_fields, text_of
from ares.wire.replies import TRUNCATED, checked, keeping, wrong_format
from ares.wire.usage import with_usage

# Any other item whose type ends in _call has been run by the provider.
_RUN_BY_CLIENT = ("function", "custom_tool", "computer", "shell", "local_shell", "apply_patch")
CALLS = frozenset({*(f"{kind}_call" for kind in _RUN_BY_CLIENT), "mcp_approval_request"})
ENDS = ("response.completed", "response.incomplete", "response.failed", "error")
_FINISH_REASONS = {"completed": "stop", "max_output_tokens": "length", "reasoning_deadline_exceeded": "time_limit"}


def write_input(messages: Sequence[Message]) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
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


def write_sequel(reply: Message, prompt: Message) -> list[dict[str, Any]]:
    """For a server that has stored the reply: a result for each of its calls, and the next prompt."""
    return write_input([message for message in well_formed([reply, prompt]) if message.role != "assistant"])


def write_call(call: ToolCall) -> dict[str, Any]:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def write_tool(tool: Mapping[str, Any]) -> dict[str, Any]:
    """From an OpenAI-style schema. Unlike Chat Completions, this API is strict by default."""
    return {"type": "function", "strict": False, **tool["function"]} if "function" in tool else dict(tool)


def _attached(attachment: Attachment) -> dict[str, Any]:
    if attachment.kind == "image":
        return {"type": "input_image", "image_url": data_url(attachment), "detail": "auto"}
    return {"type": "input_file", "filename": attachment.name or "file.pdf", "file_data": data_url(attachment)}


def items_in(response: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [as_mapping(item) for item in as_list(response.get("output"))]


def is_call(item: object) -> bool:
    return as_text(as_mapping(item).get("type")) in CALLS


def read_call(item: Mapping[str, Any]) -> ToolCall:
    name = item.get("name") or as_text(item.get("type")).removesuffix("_call")
    keys = ("arguments", "input", "action", "operation", "queries", "code")
    arguments = next((item[key] for key in keys if item.get(key) is not None), None)
    return ToolCall(as_text(name), as_text(arguments), as_text(item.get("call_id") or item.get("id")))


def hosted_calls(response: Mapping[str, Any]) -> tuple[ToolEvent, ...]:
    events = []
    for item in items_in(response):
        if as_text(item.get("type")).endswith("_call") and not is_call(item):
            call, failed = read_call(item), item.get("error") or item.get("status") == "failed"
            result = text_of(item.get("error") or item.get("output") or item.get("results") or item.get("outputs"))
            fate: Fate = "failed" if failed else "ran"
            events.append(ToolEvent(call.name, parse_arguments(call.arguments), result, fate, call.id, certain=True))
    return tuple(events)


def read_response(payload: Any) -> Message:
    if not isinstance(as_mapping(payload).get("output"), list):
        return wrong_format(payload, "a response of the Responses API")
    items = items_in(payload)
    parts = [
        as_mapping(part) for item in items if item.get("type") == "message" for part in as_list(item.get("content"))
    ]
    text, thoughts = split_reasoning("".join(as_text(part.get("text") or part.get("refusal")) for part in parts))
    reasoning = [item for item in items if item.get("type") == "reasoning"]
    ending = as_text(as_mapping(payload.get("incomplete_details")).get("reason") or payload.get("status"))
    signed = [item for item in reasoning if item.get("encrypted_content")]
    reply = Message(
        "assistant",
        text,
        reasoning="\n".join(text_of(item.get("content") or item.get("summary") or "") for item in reasoning)
        or thoughts,
        tool_calls=tuple(map(read_call, filter(is_call, items))),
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


def join_events(events: Iterable[Any]) -> dict[str, Any]:
    """The response that a stream adds up to. One that just stops has the status "truncated"."""
    top: dict[str, Any] = {}
    items: dict[str, Mapping[str, Any]] = {}
    pieces: dict[tuple[str, str], list[str]] = {}
    for event in map(as_mapping, events):
        kind, place = as_text(event.get("type")), as_text(event.get("output_index", 0))
        top |= as_mapping(event.get("response"))
        if kind == "error" or event.get("error"):
            top |= {"status": "failed", "error": event.get("error") or event}
        elif kind.startswith("response.output_item."):
            items[place] = as_mapping(event.get("item"))
            pieces = {key: texts for key, texts in pieces.items() if key[0] != place}
        elif kind.endswith(".delta"):
            pieces.setdefault((place, kind), []).append(as_text(event.get("delta")))
    for (place, kind), texts in pieces.items():
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            part = {"text" if "text" in kind else "refusal": "".join(texts)}
            items[place] = {**items.get(place, {}), "type": "message", "content": [part]}
        elif is_call(items.get(place)):
            items[place] = {**items[place], "arguments": "".join(texts)}
    # Some servers leave items out of the last event, and others give them only there.
    streamed = {read_call(item).id for item in items.values()}
    final = items_in(top)
    unstreamed = [item for item in final if is_call(item) and read_call(item).id not in streamed]
    output = [*items.values(), *unstreamed] if items else final
    ended = top.get("status") not in (None, "queued", "in_progress")
    return {**top, "output": output, "status": top["status"] if ended else TRUNCATED}
