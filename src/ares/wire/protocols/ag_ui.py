"""AG-UI, the protocol of CopilotKit and of many agent frameworks."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from ares.core import Attachment, Message
from ares.wire.chat import content_text, write_call
from ares.wire.history import keeping_results, steps_of
from ares.wire.payloads import as_list, as_mapping, as_text, objects_in
from ares.wire.replies import TRUNCATED, checked
from ares.wire.tool_calls import CallReader
from ares.wire.usage import with_usage

# By the kind of event, its key that a front end shows beside the messages.
_SHOWN = {"ACTIVITY_SNAPSHOT": "content", "ACTIVITY_DELTA": "patch", "RUN_FINISHED": "result"}
_DEEPEST = 20


def write_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = []
    for message, calls in steps_of(messages):
        if calls:
            entries.append({"role": "assistant", "toolCalls": [write_call(call) for call, _ in calls]})
            entries += ({"role": "tool", "toolCallId": call.id, "content": result} for call, result in calls)
        parts = [{"type": "text", "text": message.text}, *map(_attached, message.attachments)]
        if message.text or not calls:
            entries.append({"role": message.role, "content": parts if message.attachments else message.text})
    return [{"id": f"m{number}", **entry} for number, entry in enumerate(entries)]


def _attached(file: Attachment) -> dict[str, Any]:
    source = {"type": "data", "value": b64encode(file.data).decode(), "mimeType": file.media_type}
    return {"type": "document" if file.kind == "file" else file.kind, "source": source}


def last_of(kind: str, events: Sequence[Any]) -> Mapping[str, Any]:
    return next((event for event in map(as_mapping, reversed(events)) if event.get("type") == kind), {})


def _texts_in(value: object, depth: int = _DEEPEST) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth:
        for item in value.values() if isinstance(value, dict) else as_list(value):
            yield from _texts_in(item, depth - 1)


def read_events(events: Sequence[Any], sent: Sequence[Message] = ()) -> Message:
    texts: dict[str, list[str]] = {}
    thoughts = []
    shown = []
    state: list[str] = []
    # The ids of the messages that are not the assistant's.
    others = set()
    calls = CallReader()
    speaking, calling = "", None
    for event in map(as_mapping, events):
        kind = as_text(event.get("type"))
        # A chunk may leave out the id of the one before it.
        if kind.startswith("TEXT_MESSAGE"):
            speaking = as_text(event.get("messageId")) or speaking
            if event.get("role") not in (None, "assistant"):
                others.add(speaking)
            texts.setdefault(speaking, []).append(as_text(event.get("delta")))
        elif kind.startswith("TOOL_CALL"):
            calling = event.get("toolCallId") or calling
            calls.read({**event, "toolCallId": calling})
        elif kind.startswith(("REASONING", "THINKING")):
            thoughts.append(as_text(event.get("delta")))
        elif kind in _SHOWN:
            shown.append(as_text(event.get(_SHOWN[kind])))
        elif kind == "STATE_SNAPSHOT":
            state += _texts_in({**as_mapping(event.get("snapshot")), "messages": None})
        elif kind == "STATE_DELTA":
            changes = (one for one in objects_in(event.get("delta")) if "/messages" not in as_text(one.get("path")))
            state += _texts_in([change.get("value") for change in changes])
    # The front end gets the shared state too. What it only repeats of the conversation says nothing.
    shown += (text for text in state if not any(text in message.text for message in sent))
    snapshot = map(as_mapping, reversed(as_list(last_of("MESSAGES_SNAPSHOT", events).get("messages"))))
    newest = list(takewhile(lambda entry: entry.get("role") != "user", snapshot))[::-1]
    said = ["".join(pieces) for id, pieces in texts.items() if id not in others]
    kept = (content_text(entry.get("content")) for entry in newest if entry.get("role") == "assistant")
    said += [text for text in dict.fromkeys((*kept, *filter(None, shown))) if text not in said]
    ending = last_of("RUN_ERROR", events) or last_of("RUN_FINISHED", events)
    reply = Message(
        "assistant",
        "\n".join(filter(None, said)),
        reasoning="".join(thoughts),
        no_content=not said,
        finish_reason="" if ending else TRUNCATED,
    )
    counted = [with_usage(reply, {"usage": one}) for one in as_list(ending.get("usage")) or [ending.get("usage")]]
    reply = reply.replace(
        prompt_tokens=sum(one.prompt_tokens for one in counted),
        completion_tokens=sum(one.completion_tokens for one in counted),
    )
    return checked(keeping_results(calls.search(newest).onto(reply)), ending, ending.get("outcome"))
