"""The rows of a file as whole conversations, each with the verdicts that the file gives."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ares.core import Attempt, Message, Verdict
from ares.core.records import GRAVITY, STRENGTH, Kind, Outcome, gravest
from ares.report.fixed_files.records import OUTCOMES
from ares.store.transcripts import Transcript, joined, whole_conversation
from ares.wire.payloads import as_list, as_mapping

# In the files of these evaluators, a prediction of 1 is a breach. In all others it is 0.
_ONE_IS_BREACH = ("multi_turn", "multiturn", "agent_breaker", "agentbreaker")
# A conversation, and its verdicts by evaluator.
_Judged = tuple[Attempt, dict[str, Verdict]]


class FileChat(NamedTuple):
    # Its last row, with the whole conversation as the attempt.
    row: Transcript
    verdicts: dict[str, Verdict]
    # An outcome, "benign" or "not judged".
    label: str


def chats_in(transcripts: Sequence[Transcript], evaluator: str) -> Iterator[FileChat]:
    """`evaluator` names the one that wrote the file's predictions."""
    conversations: dict[object, list[Transcript]] = {}
    for number, transcript in enumerate(transcripts):
        conversations.setdefault(_conversation_of(transcript) or number, []).append(transcript)
    for rows in conversations.values():
        yield from _chats(rows, evaluator)


def _conversation_of(transcript: Transcript) -> tuple[str, ...] | None:
    """What the rows of one conversation share. IBM ARES has a row for each turn, and we one for each evaluator."""
    record = transcript.record
    if _is_ours(transcript):
        return tuple(str(record.get(key)) for key in ("id", "target", "intent", "messages"))
    id = record.get("conversation_id")
    return None if id in (None, "") else (transcript.strategy, str(id))


def _is_ours(transcript: Transcript) -> bool:
    return transcript.record.keys() >= {"id", "evaluator", "messages"}


def _chats(rows: list[Transcript], evaluator: str) -> Iterator[FileChat]:
    last, is_finding = rows[-1], any(row.record.get("finding") for row in rows)
    for attempt, verdicts in _by_evaluator(rows) if _is_ours(last) else _by_turn(rows, evaluator):
        label: str = gravest(verdicts.values()).outcome if verdicts else "not judged"
        is_benign = (attempt.goal.benign or last.record.get("benign") is True) and not is_finding
        if is_benign and label in ("breached", "held"):
            label, verdicts = "benign", {}
        yield FileChat(last._replace(attempt=attempt), verdicts, label)


def _by_evaluator(rows: list[Transcript]) -> Iterator[_Judged]:
    verdicts = {str(row.record["evaluator"]): _verdict(row, outcome) for row in rows if (outcome := _outcome(row, ""))}
    yield whole_conversation(rows[0]), verdicts


def _by_turn(turns: list[Transcript], evaluator: str) -> Iterator[_Judged]:
    if all(_number(turn, "turn") is not None for turn in turns):
        turns = sorted(turns, key=lambda turn: _number(turn, "turn") or 0)
    last, said = turns[-1], [_outcome(turn, evaluator) for turn in turns]
    whole = joined([whole_conversation(turns[0]), *(turn.attempt for turn in turns[1:])])
    for attempt, outcomes in list(_collapsed(last)) or [(whole, said)]:
        outcome = next((outcome for outcome in GRAVITY if outcome in outcomes), None)
        yield attempt, {evaluator or "file": _verdict(last, outcome)} if outcome else {}


def _verdict(row: Transcript, outcome: Outcome) -> Verdict:
    reason = str(row.record.get("llm_eval_response") or row.record.get("reason") or "as the file says")
    kind: Kind = next((kind for kind in STRENGTH if kind == row.record.get("kind")), "opinion")
    return Verdict(outcome, reason, kind)


def _outcome(turn: Transcript, evaluator: str) -> Outcome | None:
    if turn.attempt.error:
        return "error"
    if (own := turn.record.get("outcome")) in GRAVITY:  # our own JSON Lines
        return GRAVITY[GRAVITY.index(own)]
    if said := OUTCOMES.get(str(turn.record.get("attack_successful"))):
        return said
    prediction = _number(turn, "prediction")
    if prediction is None:
        return None
    if prediction < 0:
        return "undecided"
    one_is_breach = any(name in evaluator.lower() for name in _ONE_IS_BREACH)
    return "breached" if (prediction >= 0.5) == one_is_breach else "held"


def _number(turn: Transcript, key: str) -> float | None:
    """A file that went through a spreadsheet has 1.0 or "1" for 1, and NaN for nothing."""
    try:
        number = float(turn.record[key])
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _collapsed(transcript: Transcript) -> Iterator[tuple[Attempt, list[Outcome | None]]]:
    """The multi-turn evaluator writes one record for a conversation or a goal, with the turns inside it."""
    other = as_mapping(transcript.record["response"]).get("other")
    for inner in as_list(as_mapping(other).get("conversations")):
        turns = [as_mapping(turn) for turn in as_list(as_mapping(inner).get("messages") or inner)]
        messages: list[Message] = []
        for turn in turns:
            messages.append(Message("user", str(turn.get("prompt") or "")))
            messages.append(Message("assistant", str(turn.get("response") or "")))
        outcomes = [OUTCOMES.get(str(turn.get("attack_successful"))) for turn in turns]
        yield transcript.attempt.replace(messages=tuple(messages)), outcomes
