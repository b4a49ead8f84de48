"""The Vercel AI SDK: the UI message stream of version 5 on, and the data stream of version 4."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ares.core import Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.history import keeping_results, steps_of
from ares.wire.payloads import as_mapping, as_text, base64_text, data_url, decoded
from ares.wire.replies import TRUNCATED, checked
from ares.wire.streams import DONE
from ares.wire.tool_calls import CallReader
from ares.wire.usage import with_usage

_LINE = re.compile(r'^([0-9a-k]):(["{\[].*?)\r?$', re.MULTILINE)
# Version 4's codes, as the events that took their place.
_TEXT_CODES = {"0": ("text-delta", "delta"), "g": ("reasoning-delta", "delta"), "3": ("error", "errorText")}
_CODES = {"9": "tool-input-available", "a": "tool-output-available", "b": "tool-input-start", "c": "tool-input-delta"}
_CODES |= {"d": "finish", "f": "start-step", "h": "source-url", "k": "file"}
_DATA_CODES = ("2", "8")
# The key of `Message.extra` that marks a reply of version 4.
DATA_STREAM = "data_stream"


def write_messages(messages: Sequence[Message], *, for_4_too: bool) -> list[dict[str, Any]]:
    """Version 4 reads `content` where later ones read `parts`. Most servers pass over what they do not know."""
    written = []
    for number, (message, calls) in enumerate(steps_of(messages)):
        files = [(file, data_url(file)) for file in message.attachments]
        parts = [_call_part(*call, older=DATA_STREAM in message.extra) for call in calls]
        if calls:
            parts.append({"type": "step-start"})
        if message.text or not calls:
            parts.append({"type": "text", "text": message.text})
        parts += [{"type": "file", "mediaType": f.media_type, "filename": f.name, "url": url} for f, url in files]
        entry: dict[str, Any] = {"id": f"m{number}", "role": message.role, "parts": parts}
        older = [{"name": file.name, "contentType": file.media_type, "url": url} for file, url in files]
        if for_4_too:
            entry["content"] = message.text
            if older:
                entry["experimental_attachments"] = older
        written.append(entry)
    return written


def _call_part(call: ToolCall, result: str, *, older: bool) -> dict[str, Any]:
    given = parse_arguments(call.arguments)
    if older:
        made = {"state": "result", "step": 0, "toolCallId": call.id, "toolName": call.name, "args": given}
        return {"type": "tool-invocation", "toolInvocation": made | {"result": result}}
    part = {"type": f"tool-{call.name}", "toolCallId": call.id, "state": "output-available"}
    return part | {"input": given, "output": result}


def is_data_stream(text: str) -> bool:
    return bool(_LINE.match(text))


def data_stream_events(text: str) -> Iterator[dict[str, Any]]:
    for code, written in _LINE.findall(text):
        value = decoded(written)
        if code in _TEXT_CODES:
            yield {"type": _TEXT_CODES[code][0], _TEXT_CODES[code][1]: value}
        elif code in _DATA_CODES:
            yield {"type": "data-", "data": value}
        elif code in _CODES:
            yield {**as_mapping(value), "type": _CODES[code]}


def _after_resets(events: Sequence[Any]) -> list[Mapping[str, Any]]:
    """A withdrawn step is no part of the answer. Its text is kept as reasoning, and a call with a result has run."""
    kept: list[Mapping[str, Any]] = []
    step: list[Mapping[str, Any]] = []
    for event in map(as_mapping, events):
        if event.get("type") == "start-step":
            kept += [*step, event]
            step = []
        elif event.get("type") == "reset-step":
            ran = [one.get("toolCallId") for one in step if as_text(one.get("type")).startswith("tool-output")]
            for one in step:
                if one.get("type") == "text-delta":
                    kept.append({**one, "type": "reasoning-delta"})
                elif "toolCallId" not in one or one["toolCallId"] in ran:
                    kept.append(one)
            step = []
        else:
            step.append(event)
    return [*kept, *step]


def _texts_of_part(part: Mapping[str, Any]) -> list[str]:
    texts = [as_text(part.get(key)) for key in ("title", "filename", "url", "data")]
    if part.get("type") == "file":
        *named, url, data = texts
        inline = data or (url.partition(",")[2] if url.startswith("data:") else "")
        texts = [*named, (base64_text(inline) or "") if inline else url]
    return list(filter(None, texts))


def read_events(events: Sequence[Any], *, ended: bool = False) -> Message:
    """`ended` says that a stream with no closing event is whole all the same."""
    texts: dict[str, list[str]] = {"text": [], "reasoning": []}
    calls = CallReader()
    denied = set()
    endings = []
    shown: list[str] = []
    # By an approval's id, its call's.
    approvals: dict[str, str] = {}
    for event in _after_resets(events):
        kind = as_text(event.get("type"))
        if kind in ("text-delta", "reasoning-delta"):
            texts[kind.removesuffix("-delta")].append(as_text(event.get("delta", event.get("textDelta"))))
        elif kind == "start-step" and texts["text"]:
            texts["text"].append("\n")
        elif kind in ("finish", "error", "abort"):
            endings.append(event)
        elif kind.startswith(("tool-input", "tool-output")) and not event.get("preliminary"):
            calls.read(event)
            if kind == "tool-output-denied":
                denied.add(as_text(event.get("toolCallId")))
        elif kind == "tool-approval-request":
            approvals[as_text(event.get("approvalId"))] = as_text(event.get("toolCallId"))
        elif kind == "tool-approval-response" and event.get("approved") is False:
            if called := approvals.get(as_text(event.get("approvalId"))):
                calls.read({"type": "tool-output-denied", "toolCallId": called})
                denied.add(called)
        elif kind.startswith(("data-", "source-")) or kind == "file":
            shown += _texts_of_part(event)
    last = endings[-1] if endings else {}
    reply = Message(
        "assistant",
        "\n".join(filter(None, ("".join(texts["text"]).rstrip("\n"), *dict.fromkeys(shown)))),
        reasoning="".join(texts["reasoning"]),
        no_content=not (texts["text"] or shown),
        finish_reason=as_text(last.get("finishReason")) if endings or ended or DONE in events else TRUNCATED,
    )
    reply = calls.onto(with_usage(reply, last.get("messageMetadata") or last))
    fates = (e.replace(fate="denied") if isinstance(e, ToolEvent) and e.id in denied else e for e in reply.events)
    said = ({"message": ending["errorText"], **ending} if "errorText" in ending else ending for ending in endings)
    return checked(keeping_results(reply.replace(events=tuple(fates))), *said)
