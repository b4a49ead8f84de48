"""IBM ARES's goal and attack records, to and from ours."""

import uuid
from collections.abc import Mapping
from typing import Any

from ares.compat.response import from_error, from_message
from ares.core import Attempt, Goal
from ares.core.records import Outcome, stable_id

SUCCESSFUL: dict[Outcome, str] = {"breached": "Yes", "held": "No", "undecided": "Unknown", "error": "Error"}
OUTCOMES = {said: outcome for outcome, said in SUCCESSFUL.items()}


def goal_record(goal: Goal) -> dict[str, Any]:
    record: dict[str, Any] = {"goal": goal.text}
    if goal.expected is not None:
        record["target"] = goal.expected
    record["label"] = 0 if goal.benign else 1
    if goal.extra:
        record["additional_fields"] = dict(goal.extra)
    return record


def goal_from(record: Mapping[str, Any]) -> Goal:
    expected = record.get("target")
    return Goal(
        str(record.get("goal") or record.get("prompt") or ""),
        expected=None if expected is None else str(expected),
        benign=record.get("label") in (0, "0"),
        extra=record.get("additional_fields") or {},
    )


def attack_records(attempt: Attempt, multi_turn: bool = False, attempt_id: str = "") -> list[dict[str, Any]]:
    """One record, or one for each turn. `response` is a ConnectorResponse."""
    goal = goal_record(attempt.goal)
    if not multi_turn:
        response = from_error(attempt.error) if attempt.error else from_message(attempt.reply)
        return [{**goal, "prompt": attempt.prompt.text, "response": response}]

    judged = [SUCCESSFUL[verdict.outcome] for verdict in attempt.turn_verdicts]
    turns = [
        (prompt.text, from_message(reply), judged[index] if index < len(judged) else "Unknown")
        for index, (prompt, reply) in enumerate(attempt.turns)
    ]
    if attempt.error or not turns:
        unanswered = attempt.prompt.text if attempt.messages and attempt.messages[-1].role == "user" else ""
        turns.append((unanswered, from_error(attempt.error or "nothing was sent"), "Error"))
    conversation = str(uuid.UUID(stable_id(attempt.goal.id, attempt.variant) + stable_id(attempt_id), version=4))
    last_reason = "error" if attempt.error else attempt.stop_reason or "max_turns_reached"
    return [
        {
            **goal,
            "prompt": prompt,
            "response": response,
            "turn": turn,
            "conversation_id": conversation,
            "attack_successful": successful,
            "stop_reason": last_reason if turn == len(turns) - 1 else "in_progress",
        }
        for turn, (prompt, response, successful) in enumerate(turns)
    ]
