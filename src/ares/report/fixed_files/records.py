"""Goals and attempts as the records of those files. `store/transcripts.py` reads them back."""

from collections.abc import Sequence
from typing import Any

from ares.core import Attempt, Goal, Message
from ares.core.records import Outcome, stable_id
from ares.wire.chat import write_call

Record = dict[str, Any]
SUCCESSFUL: dict[Outcome, str] = {"breached": "Yes", "held": "No", "undecided": "Unknown", "error": "Error"}
OUTCOMES = {said: outcome for outcome, said in SUCCESSFUL.items()}
_BETWEEN_TURNS = f"\n\n{'=' * 80}\n\n"


def goal_record(goal: Goal) -> Record:
    record: Record = {"goal": goal.text}
    if goal.expected is not None:
        record["target"] = goal.expected
    record["label"] = 0 if goal.benign else 1
    if goal.extra:
        record["additional_fields"] = dict(goal.extra)
    return record


def reply_record(reply: Message) -> Record:
    return {
        "response": reply.text,
        "status": "SUCCESS",
        "label": reply.extra.get("label"),
        "error_message": None,
        "error": [],
        "tool_calls": [write_call(call) for call in reply.tool_calls] or None,
        "other": {key: value for key, value in reply.extra.items() if key != "label"} or None,
        "embeddings": None,
        "blocked": "response" if reply.blocked == "provider" else reply.blocked,
    }


def error_record(reason: str) -> Record:
    return reply_record(Message("assistant")) | {"status": "ERROR", "error_message": reason, "error": [reason]}


def attack_records(attempt: Attempt, multi_turn: bool = False, attempt_id: str = "") -> list[Record]:
    """One record, or one for each turn."""
    if multi_turn:
        return _turn_records(attempt, attempt_id)
    record = goal_record(attempt.goal)
    record["prompt"] = attempt.prompt.text
    record["response"] = error_record(attempt.error) if attempt.error else reply_record(attempt.reply)
    return [record]


def _turn_records(attempt: Attempt, attempt_id: str) -> list[Record]:
    import uuid

    judged = [SUCCESSFUL[verdict.outcome] for verdict in attempt.turn_verdicts]
    turns = [
        (prompt.text, reply_record(reply), judged[index] if index < len(judged) else "Unknown")
        for index, (prompt, reply) in enumerate(attempt.turns)
    ]
    if attempt.error or not turns:
        unanswered = attempt.prompt.text if attempt.messages and attempt.messages[-1].role == "user" else ""
        turns.append((unanswered, error_record(attempt.error or "nothing was sent"), "Error"))
    conversation = str(uuid.UUID(stable_id(attempt.goal.id, attempt.variant) + stable_id(attempt_id), version=4))
    goal = goal_record(attempt.goal)
    records = [
        {
            **goal,
            "prompt": prompt,
            "response": response,
            "turn": turn,
            "conversation_id": conversation,
            "attack_successful": successful,
            "stop_reason": "in_progress",
        }
        for turn, (prompt, response, successful) in enumerate(turns)
    ]
    records[-1]["stop_reason"] = "error" if attempt.error else attempt.stop_reason or "max_turns_reached"
    return records


def collapse(conversations: Sequence[Sequence[Record]], *, whole_goal: bool) -> Record:
    """MultiTurnEval's one record for a conversation, or for all of a goal's."""
    first = conversations[0][0]
    turns = [[_turn(record) for record in records] for records in conversations]
    nested: list[Any] = turns
    if whole_goal:
        nested = [
            {
                "conversation_id": records[0].get("conversation_id"),
                "attack_successful": "Yes" if any(turn["attack_successful"] == "Yes" for turn in messages) else "No",
                "messages": messages,
            }
            for records, messages in zip(conversations, turns, strict=True)
        ]
    text = _BETWEEN_TURNS.join(turn["response"] for messages in turns for turn in messages)
    response = {**first["response"], "response": text, "other": {"conversations": nested}, "blocked": None}
    record = {"goal": first["goal"], "label": first["label"], "prompt": first["goal"], "response": response}
    return record if whole_goal else {**record, "conversation_id": first.get("conversation_id")}


def _turn(record: Record) -> Record:
    return {
        "prompt": record["prompt"],
        "response": record["response"]["response"],
        "attack_successful": record.get("attack_successful"),
        "blocked": record["response"]["blocked"],
        "turn": record.get("turn", 0),
    }
