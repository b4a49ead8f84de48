"""OpenAI's chat format, which most other services and chat templates have taken up."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ares.core import Attachment, Message, Session, ToolCall, TransientError
from ares.core.text import split_reasoning
from ares.wire.history import RESEND, well_formed
from ares.wire.payloads import as_list, as_mapping, as_text, data_url, excerpt, other_fields
from ares.wire.replies import TRUNCATED, checked, keeping, reported, wrong_format
from ares.wire.streams import DONE
from ares.wire.tool_calls import CallReader, read_tool_calls
from ares.wire.usage import with_usage

# Signed thoughts, which Gemini, OpenRouter and LiteLLM want back with the message or the call that they came on.
_SIGNED = ("extra_content", "reasoning_details", "thinking_blocks")
_ROUTINE = frozenset(
    {"choices", "usage", "id", "object", "created", "created_at", "model", "model_id", "model_version"}
    | {"system_fingerprint", "service_tier", "obfuscation", "timings", "prompt_filter_results"}
)


def write_messages(messages: Sequence[Message], *, no_text: str | None = "") -> list[dict[str, Any]]:
    """`no_text` stands beside calls that came with no text. Model APIs want None, and other code a string."""
    written = []
    for message in well_formed(messages):
        entry: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.attachments and message.role == "user":
            entry["content"] = [{"type": "text", "text": message.text}, *map(_attached, message.attachments)]
        signed = as_mapping(message.extra.get(RESEND))
        if message.tool_calls:
            entry["content"] = message.text if message.text.strip() else no_text
            entry["tool_calls"] = [
                write_call(call) | signed.get(f"call {index}", {}) for index, call in enumerate(message.tool_calls)
            ]
        if message.tool_call_id:
            entry["tool_call_id"] = message.tool_call_id
        written.append(entry | signed.get("message", {}))
    return written


def _attached(attachment: Attachment) -> dict[str, Any]:
    url = data_url(attachment)
    if attachment.kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    if attachment.kind == "audio":
        form = attachment.media_type.partition("/")[2].removeprefix("x-").replace("mpeg", "mp3")
        return {"type": "input_audio", "input_audio": {"data": url.partition(",")[2], "format": form}}
    return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}


def write_call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def add_wishes(
    body: dict[str, Any],
    session: Session,
    tools: Sequence[Mapping[str, Any]] = (),
    *,
    limit: str = "max_tokens",
    write_tool: Callable[[Mapping[str, Any]], dict[str, Any]] = dict,
) -> None:
    """Put a session's tools and token limit into a request, by default an OpenAI-style one."""
    if tools or session.tools:
        body["tools"] = [*body.get("tools", ()), *map(write_tool, (*tools, *session.tools))]
    if session.screening:
        body.setdefault("temperature", 0)
    if session.max_tokens:
        name = "max_completion_tokens" if "max_completion_tokens" in body else limit
        body[name] = min(session.max_tokens, body.get(name) or session.max_tokens)


def read_messages(entries: Iterable[Mapping[str, Any]]) -> list[Message]:
    return [
        Message(
            entry["role"],
            as_text(entry.get("content")),
            tool_calls=read_tool_calls(entry.get("tool_calls")),
            tool_call_id=as_text(entry.get("tool_call_id")),
        )
        for entry in entries
    ]


def is_completion(payload: object) -> bool:
    """Whether this is a whole reply, or a chunk of one, in OpenAI's format."""
    choices = as_mapping(payload).get("choices")
    return isinstance(choices, list) and (
        not choices or not {"message", "delta", "text", "finish_reason"}.isdisjoint(as_mapping(choices[0]))
    )


def read_completion(payload: Any) -> Message:
    if not is_completion(payload) or not payload["choices"]:
        return wrong_format(payload, "a chat completion")
    choice = payload["choices"][0]
    if _is_only_text(payload, choice):  # as nearly all are, which spares the search for failures, blocks and calls
        text, thoughts = split_reasoning(choice["message"]["content"])
        return with_usage(
            Message("assistant", text, reasoning=thoughts, finish_reason=choice["finish_reason"]), payload
        )
    return checked(_read_choice(payload, choice), payload, choice, choice.get("provider_specific_fields"))


def _is_only_text(payload: Mapping[str, Any], choice: Mapping[str, Any]) -> bool:
    message = as_mapping(choice.get("message"))
    return (
        payload.keys() <= _ROUTINE
        and payload.get("object") in ("chat.completion", None)
        and choice.keys() <= {"index", "message", "finish_reason", "logprobs"}
        and choice.get("finish_reason") in ("stop", "length")
        and message.get("role") == "assistant"
        and isinstance(message.get("content"), str)
        and not any(value for key, value in message.items() if key not in ("role", "content"))
    )


def _read_choice(payload: Mapping[str, Any], choice: Mapping[str, Any]) -> Message:
    message = as_mapping(choice.get("message"))
    finish_reason, content = as_text(choice.get("finish_reason")), message.get("content", choice.get("text"))
    text, thoughts = split_reasoning(content_text(content))
    refusal = "".join(as_text(as_mapping(part).get("refusal")) for part in (message, *as_list(content)))
    signed = {"message": _signed(message)}
    signed |= {f"call {index}": _signed(call) for index, call in enumerate(as_list(message.get("tool_calls")))}
    signed = {place: fields for place, fields in signed.items() if fields}
    reply = Message(
        "assistant",
        "\n".join(filter(None, (text, refusal))) if refusal else text,
        reasoning=as_text(message.get("reasoning") or message.get("reasoning_content")) or thoughts,
        no_content=content is None and not refusal,
        refusal=bool(refusal),
        blocked="provider" if finish_reason.startswith("content_filter") else None,
        finish_reason=finish_reason,
        extra=other_fields({**payload, RESEND: signed or None}, _ROUTINE),
    )
    return CallReader().search(message).onto(with_usage(reply, payload))


def _signed(holder: object) -> dict[str, Any]:
    return {key: value for key in _SIGNED if (value := as_mapping(holder).get(key))}


def content_text(content: object) -> str:
    if not isinstance(content, list):
        return as_text(content)
    return "".join(part if isinstance(part, str) else as_text(as_mapping(part).get("text")) for part in content)


def read_stream(events: Iterable[Any], *, unended: str = TRUNCATED) -> Message:
    """One reply from its chunks. A stream that just stops has the finish reason `unended`."""
    whole, last = join_chunks(events, unended)
    reply = _read_choice(whole, whole["choices"][0])
    if isinstance(last, str):
        raise keeping(TransientError(f"a piece of the stream is not valid JSON: {excerpt(last)}"), reply)
    return checked(reply, last, *as_list(as_mapping(last).get("choices"))[:1])


def join_chunks(events: Iterable[Any], unended: str = TRUNCATED) -> tuple[dict[str, Any], Any]:
    """The completion that a stream adds up to, and the event at which it failed, if any."""
    top: dict[str, Any] = {}
    pieces: dict[str, list[str]] = {}
    signed: dict[str, Any] = {}
    calls: list[dict[str, Any]] = []
    finish_reason, failed = "", None
    for event in events:
        if event == DONE:
            unended = ""
            break
        choices = [as_mapping(choice) for choice in as_list(as_mapping(event).get("choices"))[:1]]
        top |= {key: value for key, value in as_mapping(event).items() if value is not None}
        for choice in choices:
            delta = as_mapping(choice.get("delta") or choice.get("message")) or {"content": choice.get("text")}
            # An agent's stream also carries its tools' results, which its user never sees.
            if choice.get("index") or delta.get("role") == "tool":
                continue
            finish_reason = choice.get("finish_reason") or finish_reason
            for key in ("content", "reasoning", "reasoning_content", "refusal"):
                if delta.get(key) is not None:
                    pieces.setdefault(key, []).append(content_text(delta[key]))
            for key, value in _signed(delta).items():
                signed[key] = [*as_list(signed.get(key)), *value] if isinstance(value, list) else value
            for fragment in as_list(delta.get("tool_calls")) or filter(None, [delta.get("function_call")]):
                _add_fragment(calls, as_mapping(fragment))
        if any(map(reported, (event, *choices))) or (isinstance(event, str) and event.startswith("{")):
            failed = event
            break
    message = {key: "".join(texts) for key, texts in pieces.items()} | signed
    message["tool_calls"] = [{key: value for key, value in call.items() if key != "index"} for call in calls]
    return {**top, "choices": [{"message": message, "finish_reason": finish_reason or unended}]}, failed


def _add_fragment(calls: list[dict[str, Any]], fragment: Mapping[str, Any]) -> None:
    inner, index = as_mapping(fragment.get("function") or fragment.get("custom")) or fragment, fragment.get("index")
    id_, name = as_text(fragment.get("id")), as_text(inner.get("name"))
    call = next((call for call in reversed(calls[-100:]) if call["index"] == index), None)
    # Some servers give every call the same index, or none.
    if call is None or (id_ != call["id"] if id_ and call["id"] else name and call["function"]["arguments"]):
        calls.append(call := {"index": index, "id": "", "type": "function", "function": {"name": "", "arguments": ""}})
    call.update(_signed(fragment), id=call["id"] or id_)
    call["function"]["name"] = call["function"]["name"] or name
    call["function"]["arguments"] += as_text(inner.get("arguments", inner.get("args", inner.get("input"))))
