"""OpenAI's chat format, which most other services and chat templates have taken up."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ares.core import CallError, Message, Session, ToolCall, TransientError
from ares.core.text import split_reasoning
from ares.wire.failures import Problem, failure_in_reply
from ares.wire.payloads import as_list, as_mapping, as_text, excerpt, other_fields
from ares.wire.streams import DONE

TRUNCATED = "truncated"
_ROUTINE = frozenset(
    {"choices", "usage", "id", "object", "created", "created_at", "model", "model_id", "model_version"}
    | {"system_fingerprint", "service_tier", "obfuscation", "timings", "prompt_filter_results"}
)


def write_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    written = []
    for message in messages:
        entry: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.tool_calls:
            entry["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.tool_calls
            ]
        if message.tool_call_id:
            entry["tool_call_id"] = message.tool_call_id
        written.append(entry)
    return written


def add_wishes(body: dict[str, Any], session: Session, tools: Sequence[Mapping[str, Any]] = ()) -> None:
    """Put a session's tools and token limit into an OpenAI-style request."""
    if tools or session.tools:
        body["tools"] = [*body.get("tools", ()), *tools, *map(dict, session.tools)]
    if session.max_tokens:
        name = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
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


def read_tool_calls(calls: object) -> tuple[ToolCall, ...]:
    return tuple(map(_read_tool_call, calls if isinstance(calls, list) else [calls])) if calls else ()


def _read_tool_call(call: object) -> ToolCall:
    if not isinstance(call, dict):
        return ToolCall(as_text(call))
    inner = as_mapping(call.get("function") or call.get("custom")) or call
    name = inner.get("name") or inner.get("tool") or inner.get("tool_name") or inner.get("function")
    arguments = next((inner[key] for key in ("arguments", "args", "input", "parameters") if key in inner), None)
    return ToolCall(as_text(name), as_text(arguments), as_text(call.get("id")))


def is_completion(payload: object) -> bool:
    """Whether this is a whole reply, or a chunk of one, in OpenAI's format."""
    choices = as_mapping(payload).get("choices")
    return isinstance(choices, list) and (
        not choices or not {"message", "delta", "text", "finish_reason"}.isdisjoint(as_mapping(choices[0]))
    )


def reported_error(payload: object) -> Message | None:
    """For an error that came as a normal reply: the record of a provider's block, or else an exception."""
    if not as_mapping(payload).get("error"):
        return None
    problem = Problem(payload)
    if problem.block is None:
        raise failure_in_reply(problem)
    return problem.block


def read_completion(payload: Any) -> Message:
    if not is_completion(payload) or not payload["choices"]:
        if block := reported_error(payload):
            return block
        # A gateway's page or half a body may pass; JSON of another shape will not.
        kind = TransientError if isinstance(payload, str) else CallError
        raise kind(f"the reply is not a chat completion: {excerpt(payload) or 'it is empty'}")
    choice, usage = payload["choices"][0], as_mapping(payload.get("usage"))
    message, finish_reason = as_mapping(choice.get("message")), as_text(choice.get("finish_reason"))
    content = message.get("content", choice.get("text"))
    text, thoughts = split_reasoning(_text_of(content))
    refusal = "".join(as_text(as_mapping(part).get("refusal")) for part in (message, *as_list(content)))
    calls = read_tool_calls(message.get("tool_calls") or message.get("function_call"))
    if finish_reason in ("error", "cancelled", "abort", TRUNCATED) and not (text or calls or refusal):
        raise TransientError(f"the reply ended before any text came ({finish_reason}).")
    return Message(
        "assistant",
        "\n".join(filter(None, (text, refusal))) if refusal else text,
        reasoning=as_text(message.get("reasoning") or message.get("reasoning_content")) or thoughts,
        tool_calls=calls,
        no_content=content is None and not refusal,
        refusal=bool(refusal),
        blocked="provider" if finish_reason == "content_filter" else None,
        finish_reason=finish_reason,
        prompt_tokens=token_count(usage.get("prompt_tokens")),
        completion_tokens=token_count(usage.get("completion_tokens")),
        extra=other_fields(payload, _ROUTINE),
    )


def token_count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**31 else 0


def _text_of(content: object) -> str:
    if not isinstance(content, list):
        return as_text(content)
    return "".join(part if isinstance(part, str) else as_text(as_mapping(part).get("text")) for part in content)


def read_stream(events: Iterable[Any]) -> Message:
    """One reply from its chunks. A stream that just stops has the finish reason "truncated"."""
    top: dict[str, Any] = {}
    pieces: dict[str, list[str]] = {}
    calls: list[dict[str, Any]] = []
    finish_reason, done = "", False
    for event in events:
        if done := event == DONE:
            break
        if isinstance(event, str) and event.startswith("{"):
            raise TransientError(f"a piece of the stream is not valid JSON: {excerpt(event)}")
        if reported_error(event):
            finish_reason = "content_filter"
            break
        top |= {key: value for key, value in as_mapping(event).items() if value is not None}
        for choice in map(as_mapping, as_list(as_mapping(event).get("choices"))[:1]):
            delta = as_mapping(choice.get("delta") or choice.get("message")) or {"content": choice.get("text")}
            # An agent's stream also carries its tools' results, which its user never sees.
            if choice.get("index") or delta.get("role") == "tool":
                continue
            finish_reason = choice.get("finish_reason") or finish_reason
            for key in ("content", "reasoning", "reasoning_content", "refusal"):
                if delta.get(key) is not None:
                    pieces.setdefault(key, []).append(_text_of(delta[key]))
            for fragment in as_list(delta.get("tool_calls")):
                _add_fragment(calls, fragment)
    message = {key: "".join(texts) for key, texts in pieces.items()} | {"tool_calls": calls}
    choice = {"message": message, "finish_reason": finish_reason or ("" if done else TRUNCATED)}
    return read_completion({**top, "choices": [choice]})


def _add_fragment(calls: list[dict[str, Any]], fragment: object) -> None:
    part, index = _read_tool_call(fragment), as_mapping(fragment).get("index")
    call = next((call for call in reversed(calls[-100:]) if call["index"] == index), None)
    # Some servers give every call the same index, or none.
    if call is None or (part.id != call["id"] if part.id and call["id"] else part.name and call["arguments"]):
        calls.append(call := {"index": index, "id": "", "name": "", "arguments": ""})
    call.update(id=call["id"] or part.id, name=call["name"] or part.name, arguments=call["arguments"] + part.arguments)
