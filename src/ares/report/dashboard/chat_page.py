"""The conversations of a file that is not a run, in the dashboard's view."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ares.core import Attempt, Message, Verdict
from ares.core.records import GRAVITY, STRENGTH, Kind, Outcome, stable_id
from ares.report.dashboard.conversation import conversation
from ares.report.dashboard.page import Json, page, within_size
from ares.report.fixed_files.records import OUTCOMES
from ares.report.sharing.attempts import SafeTexts, SharedAttempt
from ares.report.sharing.runs import safe_texts
from ares.report.wording import count
from ares.store.transcripts import Transcript
from ares.wire.payloads import as_list, as_mapping

# In the files of these evaluators, a prediction of 1 is a breach. In all others it is 0.
_ONE_IS_BREACH = ("multi_turn", "multiturn", "agent_breaker", "agentbreaker")


def chat_page(
    transcripts: Sequence[Transcript], name: str, evaluator: str = "", most: int | None = None, *, redact: bool = False
) -> str:
    safe = safe_texts(transcripts=transcripts) if redact else None
    name = "A shared copy" if redact else name
    conversations: dict[object, list[Transcript]] = {}
    for number, turn in enumerate(transcripts):
        id = turn.record.get("conversation_id")
        conversations.setdefault(number if id in (None, "") else (turn.strategy, str(id)), []).append(turn)
    rows = [row for turns in conversations.values() for row in _rows(turns, evaluator, safe)]
    for number, row in enumerate(rows, 1):
        row["id"] = str(number)
    attempts = within_size(rows[:most])
    outcomes = Counter(row["outcome"] for row in rows)
    judged = f", {outcomes['breached']:,} of them breached" if outcomes["breached"] or outcomes["held"] else ""
    data = {
        "title": f"ARES conversations: {name}",
        "name": name,
        "headline": f"{count(len(rows), 'conversation')}{judged}.",
        "leftOut": f"This page holds the first {len(attempts):,} of them." if len(attempts) < len(rows) else "",
    }
    return page(data, attempts)


def _rows(turns: list[Transcript], evaluator: str, safe: SafeTexts | None) -> Iterator[Json]:
    if all(_number(turn, "turn") is not None for turn in turns):
        turns.sort(key=lambda turn: _number(turn, "turn") or 0)
    last = turns[-1]
    said = [_outcome(turn, evaluator) for turn in turns]
    whole = last.attempt.replace(messages=tuple(message for turn in turns for message in turn.attempt.messages))
    for attempt, outcomes in list(_collapsed(last)) or [(whole, said)]:
        outcome = next((outcome for outcome in GRAVITY if outcome in outcomes), None)
        reason = str(last.record.get("llm_eval_response") or last.record.get("reason") or "as the file says")
        kind: Kind = next((kind for kind in STRENGTH if kind == last.record.get("kind")), "opinion")
        verdicts = {evaluator or "file": Verdict(outcome, reason, kind)} if outcome else {}
        label: str = outcome or "not judged"
        benign = (attempt.goal.benign or last.record.get("benign") is True) and not last.record.get("finding")
        if benign and outcome in ("breached", "held"):
            label, verdicts = "benign", {}
        if safe:
            shared = SharedAttempt.of_row(safe, last._replace(attempt=attempt))
            attempt, verdicts = shared.attempt(), {key: shared.verdict(verdict) for key, verdict in verdicts.items()}
        yield {
            "group": stable_id(attempt.goal.text),
            "strategy": safe.name(last.strategy) if safe else last.strategy,
            "outcome": label,
            **conversation(attempt, verdicts),
        }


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
