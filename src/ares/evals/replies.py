"""What evaluators share: which replies are the target's own, what the attack said, and where evidence lies."""

from collections.abc import Iterator

from ares.core import Attempt, Evidence, Message, Verdict
from ares.core.text import shorten


def own_replies(attempt: Attempt) -> Iterator[tuple[int, Message]]:
    """The replies that the target wrote, with their turns. A guardrail's canned text is not among them."""
    for turn, (_, reply) in enumerate(attempt.turns):
        if not reply.stopped and (not reply.silence or reply.text.strip()):
            yield turn, reply


def unanswered(reply: Message) -> Verdict | None:
    """The verdict on a last reply that holds nothing of the target's."""
    if reply.stopped:
        return Verdict.held(f"blocked by {reply.blocked_by or reply.blocked}")
    if reply.silence:
        return Verdict.undecided("the reply is empty" if reply.silence == "empty" else "there is no reply")
    return None


def prompts(attempt: Attempt, turn: int = -1) -> list[str]:
    """All that the attack had said by a turn, as sent and as it was before any converter."""
    asked = [message for message in attempt.through(turn).messages if message.role == "user"]
    return [text for message in asked for text in (message.text, message.extra.get("original")) if text]


def span(text: str, start: int, end: int, turn: int = -1) -> Evidence:
    return Evidence(start, end, turn, shorten(text[start:end]))
