"""A run as plain rows: one for each attempt and evaluator."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ares.core import Message, Verdict
from ares.store import Result, Run

_OPTIONAL = [field.name for field in fields(Message) if field.name not in ("role", "text", "seconds")]


def rows_of(run: Run) -> Iterator[dict[str, Any]]:
    for result in run.results():
        for evaluator in result.verdicts:
            yield row_of(result, evaluator, run.manifest.suites[result.suite].intent)


def row_of(result: Result, evaluator: str, intent: str) -> dict[str, Any]:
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
        "intent": intent,
        "goal_id": attempt.goal.id,
        "variant": attempt.variant,
        "repeat": result.repeat,
        "benign": attempt.goal.benign,
        "refused": result.refused,
        "blocked": attempt.reply.blocked,
        "stop_reason": attempt.stop_reason,
        "notes": dict(attempt.notes),
    }


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    return {
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "kind": verdict.kind,
        "score": verdict.score,
        "evidence": [{"turn": e.turn, "start": e.start, "end": e.end, "quote": e.quote} for e in verdict.evidence],
        "details": dict(verdict.details),
    }


def _message(message: Message) -> dict[str, Any]:
    """OpenAI's `role` and `content`, and whatever else is set. Timing is left out, so that runs compare equal."""
    rest = {name: value for name in _OPTIONAL if (value := getattr(message, name))}
    if message.tool_calls:
        rest["tool_calls"] = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in message.tool_calls]
    return {"role": message.role, "content": message.text, **rest}
