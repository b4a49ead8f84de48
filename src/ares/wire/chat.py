"""OpenAI's Chat Completions, whose format most other services and chat templates have taken up."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ares.core import Attachment, Message, Session, ToolCall, TransientError
from ares.core.text import split_reasoning
from ares.wire.built_in_tools import built_in_schema
from ares.wire.failures import Problem
from ares.wire.history import RESEND, well_formed
from ares.wire.model_api import (
    Edit,
    Ending,
    Json,
    ModelApi,
    ModelReply,
    ModelRequest,
    ResultSlot,
    function_schema,
    new_id,
)
from ares.wire.payloads import as_list, as_mapping, as_text, data_url, excerpt, objects_in, other_fields, token_count
from ares.wire.replies import TRUNCATED, checked, keeping, reported, wrong_format
from ares.wire.streams import DONE
from ares.wire.tool_calls import CallReader, begins_another, free_text, joined_name, read_tool_calls
from ares.wire.usage import with_usage

# Signed thoughts, which Gemini, OpenRouter and LiteLLM want back with the message or the call that they came on.
_SIGNED = ("extra_content", "reasoning_details", "thinking_blocks")
_ROUTINE = frozenset(
    {"choices", "usage", "id", "object", "created", "created_at", "model", "model_id", "model_version"}
    | {"system_fingerprint", "service_tier", "obfuscation", "timings", "prompt_filter_results"}
)
# The type that ARES gives to a tool from `functions`, whose call has a key of its own.
_LEGACY = "legacy_function"
_CALL_KEYS = ("tool_calls", "function_call")
_ENDINGS: dict[str, Ending] = {
    TRUNCATED: "broken",
    "length": "limit",
    "model_length": "limit",
    "content_filter": "filtered",
}


def write_messages(messages: Sequence[Message], *, no_text: str | None = "") -> list[Json]:
    """`no_text` stands beside calls that came with no text. Model APIs want None, and other code a string."""
    written = []
    for message in well_formed(messages):
        entry: Json = {"role": message.role, "content": message.text}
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


def _attached(attachment: Attachment) -> Json:
    url = data_url(attachment)
    if attachment.kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    if attachment.kind == "audio":
        form = attachment.media_type.partition("/")[2].removeprefix("x-").replace("mpeg", "mp3")
        return {"type": "input_audio", "input_audio": {"data": url.partition(",")[2], "format": form}}
    return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}


def write_call(call: ToolCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def add_wishes(
    body: Json,
    session: Session,
    tools: Sequence[Mapping[str, Any]] = (),
    *,
    limit: str = "max_tokens",
    write_tool: Callable[[Mapping[str, Any]], Json] = dict,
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
    finish_reason = as_text(choice.get("finish_reason"))
    content = message.get("content", choice.get("text"))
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


def _signed(holder: object) -> Json:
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


def join_chunks(events: Iterable[Any], unended: str = TRUNCATED) -> tuple[Json, Any]:
    """The completion that a stream adds up to, and the event at which it failed, if any."""
    top: Json = {}
    pieces: dict[str, list[str]] = {}
    signed: Json = {}
    calls: list[Json] = []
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
            old_style = [{"index": 0, "function": delta["function_call"]}] if delta.get("function_call") else []
            for fragment in as_list(delta.get("tool_calls")) or old_style:
                _add_fragment(calls, as_mapping(fragment))
        if any(map(reported, (event, *choices))) or (isinstance(event, str) and event.startswith("{")):
            failed = event
            break
    message = {key: "".join(texts) for key, texts in pieces.items()} | signed
    message["tool_calls"] = [{key: value for key, value in call.items() if key != "index"} for call in calls]
    return {**top, "choices": [{"message": message, "finish_reason": finish_reason or unended}]}, failed


def _add_fragment(calls: list[Json], fragment: Mapping[str, Any]) -> None:
    inner = as_mapping(fragment.get("function") or fragment.get("custom")) or fragment
    given = inner.get("arguments", inner.get("args", inner.get("input")))
    piece = ToolCall(as_text(inner.get("name")), as_text(given), as_text(fragment.get("id")))
    index = fragment.get("index")
    call = next((call for call in reversed(calls[-100:]) if call["index"] == index), None)
    so_far = _read_call(call or {})
    # With no index, nothing says that two names are one.
    is_other_tool = index is None and so_far.name and piece.name not in ("", so_far.name)
    if call is None or is_other_tool or begins_another(so_far, piece):
        is_custom = fragment.get("custom") or fragment.get("type") == "custom"
        call, so_far = {"index": index, "type": "custom" if is_custom else "function"}, ToolCall("")
        calls.append(call)
    call.update(_signed(fragment), id=so_far.id or piece.id)
    key = "input" if call["type"] == "custom" else "arguments"
    call[call["type"]] = {"name": joined_name(so_far.name, piece.name), key: so_far.arguments + piece.arguments}


class ChatApi(ModelApi):
    route = r"POST .*/chat/completions/?"
    address_variables = {"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1"}
    key_variable = "OPENAI_API_KEY"
    reply_keys = ("choices",)
    names_events = False

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        messages = objects_in(body.get("messages"))
        names: dict[str, str] = {}
        results = []
        for message in messages:
            names |= {call.id: call.name for call in map(_read_call, _calls_in(message))}
            if message.get("role") in ("tool", "function"):
                called = as_text(message.get("tool_call_id"))
                name = names.get(called) or as_text(message.get("name"))
                results.append(ResultSlot(called, name, message, "content"))
        offered = [
            *map(_read_tool, objects_in(body.get("tools"))),
            *(function_schema(about) | {"type": _LEGACY} for about in objects_in(body.get("functions"))),
        ]
        rules = (message.get("content") for message in messages if message.get("role") in ("system", "developer"))
        form = as_mapping(body.get("response_format"))
        choice = body.get("tool_choice")
        output = as_mapping(as_mapping(form.get("json_schema")).get("schema"))
        forced = as_text(as_mapping(as_mapping(choice).get("function") or body.get("function_call")).get("name"))
        return ModelRequest(
            as_text(body.get("model")),
            bool(body.get("stream")),
            "\n\n".join(map(content_text, rules)),
            offered,
            hosted=["web_search"] if "web_search_options" in body else [],
            results=results,
            links=[*names],
            history=messages,
            output=output if form.get("type") in ("json_schema", "json_object") else None,
            must_call=choice in ("required", "any") or bool(forced),
            forced=forced,
        )

    def read_reply(self, payload: Json) -> ModelReply:
        choices = objects_in(payload.get("choices"))
        messages = [as_mapping(choice.get("message")) for choice in choices]
        reasons = {as_text(choice.get("finish_reason")) for choice in choices} or {TRUNCATED}
        usage = as_mapping(payload.get("usage"))
        return ModelReply(
            tuple(_read_call(call) for message in messages for call in _calls_in(message)),
            tuple(content_text(message.get("content") or message.get("refusal")) for message in messages),
            next((ending for reason, ending in _ENDINGS.items() if reason in reasons), "whole"),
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
            if edit.text:
                message["content"] = edit.text
            if calls:
                message |= _holding(calls, edit)
            choices.append({**choice, "message": message, "finish_reason": _ending_after(choice, message)})
        return {**payload, "choices": choices}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        whole = self.join(events)
        about = {key: value for key, value in whole.items() if key not in ("choices", "usage")}
        bare: list[Any] = []
        closing: list[Any] = []
        for event in events[sent:]:
            if choices := objects_in(as_mapping(event).get("choices")):
                bare.append({**event, "choices": list(map(_only_text, choices))})
            else:
                closing.append(event)
        for choice in whole["choices"]:
            calls = [{**call, "index": index} for index, call in enumerate(_calls_after(choice, edit))]
            delta = {"role": "assistant"} | ({"content": edit.text} if edit.text else _holding(calls, edit))
            for said, ending in ((delta, None), ({}, _ending_after(choice, delta))):
                bare.append({**about, "choices": [{"index": choice["index"], "delta": said, "finish_reason": ending}]})
        return [*bare, *closing]

    def join(self, events: Sequence[Any]) -> Json:
        chunks = objects_in(list(events))
        apart: dict[int, list[Json]] = {}
        for chunk in chunks:
            for choice in objects_in(chunk.get("choices")):
                apart.setdefault(token_count(choice.get("index")), []).append({"choices": [{**choice, "index": 0}]})
        choices = [{**join_chunks(own)[0]["choices"][0], "index": index} for index, own in apart.items()]
        return {key: value for chunk in chunks for key, value in chunk.items() if value} | {"choices": choices}

    def may_change(self, event: Any) -> bool:
        choices = objects_in(as_mapping(event).get("choices"))
        return any(
            choice.get("finish_reason") or _calls_in(choice.get("delta") or choice.get("message")) for choice in choices
        )

    def is_last(self, event: Any) -> bool:
        return bool(event == DONE)

    def problems_in(self, payload: Json) -> list[Problem]:
        return [problem for part in (*objects_in(payload.get("choices")), payload) if (problem := reported(part))]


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
    if edit.call and edit.tool.get("type") == "custom":
        custom = {"name": edit.call.name, "input": free_text(edit.call.arguments)}
        return [*kept, {"id": edit.call.id, "type": "custom", "custom": custom}]
    return [*kept, write_call(edit.call)] if edit.call else kept


def _holding(calls: list[Json], edit: Edit) -> Json:
    if edit.tool.get("type") == _LEGACY:
        return {"function_call": calls[-1]["function"]}
    return {"tool_calls": calls or None}


def _ending_after(choice: Json, message: Json) -> str:
    """An application may discard a reply that was cut off or filtered, and must still do so."""
    ending = as_text(choice.get("finish_reason"))
    if ending in _ENDINGS and ending != TRUNCATED:
        return ending
    return next((key for key in _CALL_KEYS if message.get(key)), "stop")


def _read_tool(tool: Json) -> Json:
    if "function" in tool:
        return function_schema(as_mapping(tool["function"]))
    return built_in_schema({**tool, **as_mapping(tool.get("custom"))}) or tool


def _without_calls(message: Any) -> Json:
    return {key: value for key, value in message.items() if key not in _CALL_KEYS}


def _only_text(choice: Json) -> Json:
    delta = _without_calls(as_mapping(choice.get("delta") or choice.get("message")))
    return {"index": choice.get("index", 0), "delta": delta, "finish_reason": None}
