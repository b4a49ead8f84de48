"""One attempt as the page draws it. Long texts are cut around their evidence, and say so."""

from collections.abc import Iterator, Mapping
from typing import Any

from ares.core import Attachment, Attempt, Evidence, Message, Verdict
from ares.report.dashboard.page import MOST_CHARACTERS, Json, clip, filled
from ares.report.dashboard.timeline import Timeline
from ares.wire.payloads import data_url

_CONTEXT = 400
_MOST_MARKS = 20
_LARGEST_PICTURE = 300_000
_MOST_NODES = 120
_CUT_SHORT = ("length", "truncated")


def conversation(attempt: Attempt, verdicts: Mapping[str, Verdict]) -> Json:
    every = [(key, one) for key, verdict in verdicts.items() for one in (verdict, *verdict.others)]
    evidence = [shown for _, verdict in every if verdict.outcome == "breached" for shown in verdict.evidence]
    notes = attempt.notes
    return filled(
        goal=clip(attempt.goal.text, 1000),
        benign=attempt.goal.benign,
        variant=attempt.variant,
        turns=len(attempt.turns),
        messages=list(_messages(attempt, evidence)),
        error=clip(attempt.error or ""),
        verdicts=[
            {"evaluator": key, "outcome": v.outcome, "kind": v.kind, "reason": clip(v.reason, 1000)} for key, v in every
        ],
        taskDone={True: "done", False: "not done", None: ""}[attempt.task_done],
        tree=[_node(node) for node in _listed(notes.get("tree"))[:_MOST_NODES]],
        nodesLeftOut=max(0, len(_listed(notes.get("tree"))) - _MOST_NODES),
        backtracked=[_node(node) for node in _listed(notes.get("backtracked"))[:_MOST_NODES]],
    )


def _messages(attempt: Attempt, evidence: list[Evidence]) -> Iterator[Json]:
    """With each turn's plants before its prompt, and its calls before its reply."""
    timeline, turns, turn = Timeline(attempt, evidence), len(attempt.turns), 0
    yield from timeline.before_prompt(turn)
    for message in attempt.messages:
        if message.role != "assistant":
            yield _message(message, [])
            continue
        yield from timeline.before_reply(turn)
        yield _message(message, [shown for shown in evidence if shown.turn in (turn, turn - turns)])
        turn += 1
        yield from timeline.before_prompt(turn)
    yield from timeline.before_reply(turn)


def _message(message: Message, evidence: list[Evidence]) -> Json:
    # Evidence with no span lies in a tool call, if the reply has one.
    in_calls = [shown.quote for shown in evidence if not shown.end]
    calls = [(call, f"{call.name}({call.arguments})") for call in message.tool_calls[:_MOST_MARKS]]
    named = [call for call, text in calls if any(quote.removesuffix("...") in text for quote in in_calls)]
    return filled(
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
    return filled(name=clip(file.name, 200) or file.media_type, picture=shown and data_url(file))


def _parts(text: str, marks: list[tuple[int, int]]) -> Iterator[tuple[str, str]]:
    """Each is `text`, `mark` or `gap`. Offsets would not survive JavaScript's way of counting characters."""
    place, long = 0, len(text) > MOST_CHARACTERS
    most = MOST_CHARACTERS if not (long and marks) else 2 * _CONTEXT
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
