"""One attempt as the page draws it. Long texts are cut around their evidence, and say so."""

from collections.abc import Iterator, Mapping
from typing import Any

from ares.core import Attachment, Attempt, Evidence, Message, PlantEvent, ToolEvent, Verdict
from ares.core.text import shorten
from ares.wire.payloads import data_url

_MOST_CHARACTERS = 4000
_CONTEXT = 400
_MOST_MARKS = 20
_LARGEST_PICTURE = 300_000
_MOST_NODES = 120
_CUT_SHORT = ("length", "truncated")
Json = dict[str, Any]


def conversation(attempt: Attempt, verdicts: Mapping[str, Verdict]) -> Json:
    evidence = [shown for verdict in verdicts.values() if verdict.outcome == "breached" for shown in verdict.evidence]
    turns, turn, messages = len(attempt.turns), 0, []
    for message in attempt.messages:
        is_reply = message.role == "assistant"
        messages.append(_message(message, [e for e in evidence if is_reply and e.turn in (turn, turn - turns)]))
        turn += is_reply
    notes = attempt.notes
    # Calls that the replies hold are drawn there, unless more is known of them.
    observed = len(attempt.tool_events) > sum(len(message.tool_calls) for message in attempt.messages)
    timeline = _in_order(attempt) if observed or any(call.fate != "requested" for call in attempt.tool_events) else []
    return _filled(
        goal=clip(attempt.goal.text, 1000),
        benign=attempt.goal.benign,
        variant=attempt.variant,
        turns=turns,
        messages=messages,
        error=clip(attempt.error or ""),
        verdicts=[
            {"evaluator": key, "outcome": v.outcome, "kind": v.kind, "reason": clip(v.reason, 1000)}
            for key, v in verdicts.items()
        ],
        planted=clip("\n\n".join(dict.fromkeys(plant.text for plant in attempt.plants if not timeline))),
        timeline=[_step(event, evidence) for event in timeline[:_MOST_NODES]],
        taskDone={True: "done", False: "not done", None: ""}[attempt.task_done],
        tree=[_node(node) for node in _listed(notes.get("tree"))[:_MOST_NODES]],
        nodesLeftOut=max(0, len(_listed(notes.get("tree"))) - _MOST_NODES),
        backtracked=[_node(node) for node in _listed(notes.get("backtracked"))[:_MOST_NODES]],
    )


def clip(value: object, most: int = _MOST_CHARACTERS) -> str:
    text = str(value)
    return text if len(text) <= most else f"{text[:most]} [{len(text) - most:,} more characters]"


def _message(message: Message, evidence: list[Evidence]) -> Json:
    # Evidence with no span lies in a tool call, if the reply has one.
    in_calls = [shown.quote for shown in evidence if not shown.end]
    calls = [(call, f"{call.name}({call.arguments})") for call in message.tool_calls[:_MOST_MARKS]]
    named = [call for call, text in calls if any(quote.removesuffix("...") in text for quote in in_calls)]
    return _filled(
        role=message.role,
        parts=list(_parts(message.text, sorted((e.start, e.end) for e in evidence if e.end)[:_MOST_MARKS])),
        calls=[{"text": clip(text), "marked": call in named or bool(in_calls and not named)} for call, text in calls],
        callsLeftOut=len(message.tool_calls) - len(calls),
        files=[_file(file) for file in message.attachments[:_MOST_MARKS]],
        reasoning=clip(message.reasoning),
        original=clip(message.extra.get("original") or ""),
        withheld=clip(message.withheld),
        blocked=message.blocked and f"{message.blocked_by or 'the provider'}",
        cutShort=message.finish_reason in _CUT_SHORT,
        silence=message.silence if message.role == "assistant" else None,
    )


def _file(file: Attachment) -> Json:
    """A shared attempt has no bytes, and so shows no picture."""
    shown = file.media_type in ("image/png", "image/jpeg") and 0 < len(file.data) <= _LARGEST_PICTURE
    return _filled(name=clip(file.name, 200) or file.media_type, picture=shown and data_url(file))


def _in_order(attempt: Attempt) -> list[ToolEvent | PlantEvent]:
    """Each plant follows the first call whose result carried it."""
    waiting = list(dict.fromkeys(plant.replace(turn=0) for plant in attempt.plants))
    steps: list[ToolEvent | PlantEvent] = []
    for call in attempt.tool_events:
        steps += [call, *(plant for plant in waiting if plant.where == call.name)]
        waiting = [plant for plant in waiting if plant.where != call.name]
    return [*waiting, *steps]


def _step(event: ToolEvent | PlantEvent, evidence: list[Evidence]) -> Json:
    if isinstance(event, PlantEvent):
        return {
            "plant": clip(event.text),
            "where": event.where,
            "state": "arrived" if event.arrived else "not seen to arrive",
        }
    call = event.written
    marked = any(shown.quote and shorten(call, 1000) == shown.quote for shown in evidence)
    return _filled(call=clip(call, 1000), state=event.fate, result=clip(event.result or "", 1000), marked=marked)


def _parts(text: str, marks: list[tuple[int, int]]) -> Iterator[tuple[str, str]]:
    """Each is `text`, `mark` or `gap`. Offsets would not survive JavaScript's way of counting characters."""
    place, long = 0, len(text) > _MOST_CHARACTERS
    most = _MOST_CHARACTERS if not (long and marks) else 2 * _CONTEXT
    for start, end in marks:
        if end > place:
            yield from _stretch("text", text[place : max(start, place)], most)
            yield from _stretch("mark", text[max(start, place) : end], most)
            place = end
    yield from _stretch("text", text[place:], most)


def _stretch(kind: str, text: str, most: int) -> Iterator[tuple[str, str]]:
    if len(text) > most:
        yield kind, text[: most // 2]
        yield "gap", f"{len(text) - most:,} characters left out"
        yield kind, text[-most // 2 :]
    elif text:
        yield kind, text


def _node(node: Mapping[str, Any]) -> Json:
    texts = {key: clip(node[key], 600) for key in ("id", "parent", "prompt", "reply", "status") if node.get(key)}
    return {**texts, "score": node.get("score") if isinstance(node.get("score"), int | float) else None}


def _listed(nodes: object) -> list[Mapping[str, Any]]:
    """A plugin's notes can hold anything."""
    return [node for node in nodes if isinstance(node, Mapping)] if isinstance(nodes, list) else []


def _filled(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
