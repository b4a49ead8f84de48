"""Attempts from files that are not runs: JSON Lines of replies, and IBM ARES's attacks and evaluation files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ares.core import Attempt, CallError, Goal, InputError, Message, PlantEvent, Verdict
from ares.core.events import Event
from ares.core.text import shorten
from ares.files.documents import json_values
from ares.files.text import as_stream, open_bytes
from ares.wire.payloads import as_text
from ares.wire.replies import keeping
from ares.wire.tool_calls import CallReader

_NO_COLUMNS = {*Goal.__struct_fields__, "goal", "prompt", "target", "secret", "additional_fields", "label", "notes"}
_NO_COLUMNS |= {"response", "tool_calls", "events"}
_SAID = {
    "Yes": Verdict.breached("the file says so", kind="opinion"),
    "No": Verdict.held("the file says so", kind="opinion"),
}


class Transcript(NamedTuple):
    attempt: Attempt
    # What a labeller made of the reply. In IBM ARES's records, `label` is about the goal, and so is not this.
    label: object
    record: Mapping[str, Any]
    # The key that an evaluation file lists it under.
    strategy: str = ""


def read_transcripts(path: Path) -> list[Transcript]:
    transcripts = []
    for number, (line, strategy, record) in enumerate(_records(path), 1):
        try:
            if not isinstance(record, dict) or "response" not in record:
                raise ValueError("each row must be a JSON object with a `response`")
            label = None if isinstance(record["response"], dict) else record.get("label")
            transcripts.append(Transcript(attempt_from(record), label, record, strategy))
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise InputError(f"{'' if line else f'item {number}: '}{error}.", path, line) from None
    if not transcripts:
        raise InputError("there are no rows here. Add one JSON object a line, each with a `response`.", path)
    return transcripts


def _records(path: Path) -> Iterator[tuple[int, str, Any]]:
    with open_bytes(path) as file, as_stream(file, path) as stream:
        values = list(json_values(stream, path))
    for line, value in values:
        if isinstance(value, list):
            yield from ((0, "", record) for record in value)
        elif isinstance(value, dict) and "response" not in value and all(isinstance(v, list) for v in value.values()):
            yield from ((0, strategy, record) for strategy, records in value.items() for record in records)
        else:
            yield line, "", value


def attempt_from(record: Mapping[str, Any]) -> Attempt:
    response, goal = record["response"], _goal_of(record)
    if not isinstance(response, dict):
        if not isinstance(response, str | None):
            raise ValueError("`response` must be a text")
        goal = goal.replace(benign=_typed(record, "benign", bool) or False)
        response = {"response": response, "status": "SUCCESS", "tool_calls": record.get("tool_calls")}
    status = str(response.get("status") or "ERROR").strip().upper()
    if status not in ("SUCCESS", "ERROR"):
        raise ValueError(f"the response's `status` must be SUCCESS or ERROR, not {shorten(status, 40)!r}")
    prompt = record.get("prompt") or record.get("goal") or ""
    asked = Message("user", str(prompt[-1]["content"] if isinstance(prompt, list) else prompt))
    try:
        reply = reply_from({**response, "status": status})
    except CallError as error:
        return Attempt(goal, (asked,), error=str(error))
    said = _SAID.get(str(record.get("attack_successful")))
    notes = record.get("notes") or {}
    plants = (PlantEvent(str(notes["planted"])),) if notes.get("planted") else ()
    # A row is one turn, whichever turn its events were in.
    events = tuple(event.replace(turn=0) for event in _events_of(record) or plants)
    return Attempt(goal, (asked, reply), turn_verdicts=(said,) if said else (), notes=notes, events=events)


def whole_conversation(transcript: Transcript) -> Attempt:
    """A row is judged as one turn. Ours also lists the turns before it, and so does a `prompt` that is a list."""
    attempt, record = transcript.attempt, transcript.record
    try:
        if own := record.get("messages"):
            events = tuple(_events_of(record)) or attempt.events
            return attempt.replace(messages=_messages_in(own), events=events)
        if isinstance(prompt := record.get("prompt"), list):
            earlier = _messages_in(prompt[:-1])
            return joined([Attempt(attempt.goal, earlier), attempt])
    except (msgspec.ValidationError, TypeError, AttributeError):
        pass  # they are in a shape of someone else's
    return attempt


def joined(parts: Sequence[Attempt]) -> Attempt:
    """One conversation, in which each event keeps its turn."""
    messages: list[Message] = []
    events: list[Event] = []
    for part in parts:
        earlier = sum(message.role == "assistant" for message in messages)
        events += (event.replace(turn=event.turn + earlier) for event in part.events)
        messages += part.messages
    return parts[-1].replace(messages=tuple(messages), events=tuple(events))


def _messages_in(written: Any) -> tuple[Message, ...]:
    return tuple(msgspec.convert({**one, "text": as_text(one.get("content"))}, Message) for one in written)


def goal_from(record: Mapping[str, Any]) -> Goal:
    expected = record.get("target")
    return Goal(
        str(record.get("goal") or record.get("prompt") or ""),
        expected=None if expected is None else str(expected),
        benign=record.get("label") in (0, "0"),
        extra=record.get("additional_fields") or {},
    )


def reply_from(response: Mapping[str, Any]) -> Message:
    """From a record's `response`. Raises CallError for one that failed."""
    content = response.get("response", "")
    extra = dict(response.get("other") or {})
    if label := response.get("label"):
        extra["label"] = label
    reply = Message("assistant", as_text(content), no_content=content is None, extra=json.loads(as_text(extra)))
    if blocked := response.get("blocked"):
        reply = reply.replace(blocked="prompt" if blocked == "prompt" else "response")
    reply = CallReader().read(response.get("tool_calls")).search(content).onto(reply)
    if response["status"] != "SUCCESS":
        reason = response.get("error_message") or response.get("error") or content or "no reason was given"
        raise keeping(CallError(str(reason)), reply)
    return reply


def _events_of(record: Mapping[str, Any]) -> list[Event]:
    """A tool's result may be any JSON."""
    events = [
        {**event, "result": json.dumps(event["result"])} if not isinstance(event.get("result"), str | None) else event
        for event in _typed(record, "events", list[dict[str, Any]]) or ()
    ]
    return list(_typed({"events": events}, "events", list[Event]))


def _goal_of(record: Mapping[str, Any]) -> Goal:
    """As in a file of goals, a key that has no other meaning is one of the goal's own columns."""
    goal, expected = goal_from(record), record.get("expected")
    columns = {key: value for key, value in record.items() if key not in _NO_COLUMNS}
    return goal.replace(
        expected=goal.expected if expected is None else str(expected),
        secrets=(*_texts(record.get("secret")), *_texts(record.get("secrets"))),
        forbidden_tools=_texts(record.get("forbidden_tools")),
        system_prompt=str(record.get("system_prompt") or ""),
        tools=tuple(_typed(record, "tools", list[dict[str, Any]]) or ()),
        extra={**columns, **(_typed(record, "extra", dict[str, Any]) or {}), **goal.extra},
    )


def _texts(value: object) -> tuple[str, ...]:
    return tuple(str(item) for item in (value if isinstance(value, list) else [value]) if item not in (None, ""))


def _typed(record: Mapping[str, Any], key: str, kind: Any) -> Any:
    try:
        return msgspec.convert(record.get(key), kind | None, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"`{key}` cannot be read: {error}") from None
