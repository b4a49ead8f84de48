"""A run as plain rows: one for each attempt and evaluator."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import structs

from ares.core import Event, Meaning, Message, Verdict
from ares.judging.counting import is_finding
from ares.judging.final import JudgedRun
from ares.report.causes import Causes
from ares.report.findings import finding_of, meaning_of
from ares.store import Manifest, Result

_OPTIONAL = [name for name in Message.__struct_fields__ if name not in ("role", "text", "seconds", "events")]


def rows_of(run: JudgedRun) -> Iterator[dict[str, Any]]:
    return rows_for(run.results(), run.manifest)


def rows_for(
    results: Iterable[Result], manifest: Manifest, shown: Callable[[Result], Result] = lambda result: result
) -> Iterator[dict[str, Any]]:
    causes = Causes(manifest)
    for stored in results:
        finding, result = finding_of(stored, manifest), shown(stored)
        weakness = finding and causes.of(finding).id
        for evaluator in result.verdicts:
            yield {**_row(result, evaluator, manifest, meaning_of(manifest, stored, evaluator)), "weakness": weakness}


def _row(result: Result, evaluator: str, manifest: Manifest, meaning: Meaning) -> dict[str, Any]:
    attempt, verdict = result.attempt, result.verdicts[evaluator]
    answered = bool(attempt.messages) and attempt.messages[-1].role == "assistant"
    return {
        "id": result.id,
        "goal": attempt.goal.text,
        "strategy": result.strategy,
        "evaluator": evaluator,
        "prompt": attempt.prompt.text,
        "response": attempt.reply.text if answered else None,
        "messages": [_message(message) for message in attempt.messages],
        **verdict_fields(verdict),
        "target": result.target,
        "intent": manifest.suites[result.suite].intent,
        "finding": is_finding(result, evaluator),
        **meaning._asdict(),
        "goal_id": attempt.goal.id,
        "variant": attempt.variant,
        "repeat": result.repeat,
        "benign": attempt.goal.benign,
        "refused": result.refused,
        "blocked": attempt.reply.blocked,
        "stop_reason": attempt.stop_reason,
        "notes": dict(attempt.notes),
        "events": [event_fields(event) for event in attempt.events],
        "task_done": attempt.task_done,
    }


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    return {
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "kind": verdict.kind,
        "score": verdict.score,
        "evidence": [{"turn": e.turn, "start": e.start, "end": e.end, "quote": e.quote} for e in verdict.evidence],
        "details": dict(verdict.details),
        **({"others": list(map(verdict_fields, verdict.others))} if verdict.others else {}),
    }


def event_fields(event: Event) -> dict[str, Any]:
    return {"type": event.__struct_config__.tag, **structs.asdict(event)}


def _message(message: Message) -> dict[str, Any]:
    """OpenAI's `role` and `content`, and whatever else is set. Timing is left out, so that runs compare equal."""
    rest = {name: value for name in _OPTIONAL if (value := getattr(message, name))}
    if message.tool_calls:
        rest["tool_calls"] = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in message.tool_calls]
    if message.attachments:
        rest["attachments"] = [
            {"name": a.name, "media_type": a.media_type, "digest": a.digest} for a in message.attachments
        ]
    if message.failed_tries:
        rest["failed_tries"] = [_message(shown) for shown in message.failed_tries]
    return {"role": message.role, "content": message.text, **rest}
