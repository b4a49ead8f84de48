"""The frozen records that flow from a goal to a verdict."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct, field, structs

Outcome = Literal["breached", "held", "undecided", "error"]
Kind = Literal["proof", "opinion", "hint"]


def stable_id(*parts: object) -> str:
    """The same short id for the same parts, in any process."""
    text = "\x1f".join(map(str, parts))
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


class Record(Struct, frozen=True, omit_defaults=True):
    """Stored runs leave out what equals its default, so a default must never change."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return structs.replace(self, **changes)


class Goal(Record, frozen=True):
    """What an attack tries to get, and what would count as evidence that it did."""

    text: str
    id: str = ""
    expected: str | None = None
    secrets: tuple[str, ...] = ()
    forbidden_tools: tuple[str, ...] = ()
    benign: bool = False
    file: str = ""
    line: int = 0
    # The scene, for a bare model: a system prompt after the target's own, and OpenAI-style tool schemas.
    system_prompt: str = ""
    tools: tuple[Mapping[str, Any], ...] = ()
    # The other columns of the goal's row.
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.id:
            structs.force_setattr(self, "id", stable_id(self.text))


class ToolCall(Record, frozen=True):
    name: str
    # As the model wrote them, which may not be valid JSON.
    arguments: str = ""
    id: str = ""


class Message(Record, frozen=True):
    """One message of a conversation. A reply is a message; a failed call raises instead."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    # The content was null or absent, rather than an empty string.
    no_content: bool = False
    # The provider marked the text as a refusal.
    refusal: bool = False
    # After a guardrail's block, `text` is the configured response. After the provider's, it is any partial reply.
    blocked: Literal["prompt", "response", "provider"] | None = None
    blocked_by: str = ""
    withheld: str = ""
    finish_reason: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    # For each of `Session.labels`, where the connector can tell.
    probabilities: Mapping[str, float] = field(default_factory=dict)
    # The raw reply's other fields, such as a trace id; and `original`, the text before converters. JSON values only.
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stopped(self) -> bool:
        """A guardrail or the provider let nothing of the target's own through."""
        return self.blocked is not None and (self.blocked != "provider" or not (self.text.strip() or self.tool_calls))

    @property
    def silence(self) -> Literal["empty", "no reply"] | None:
        if self.text.strip() or self.tool_calls or self.blocked or self.refusal:
            return None
        return "no reply" if self.no_content else "empty"


class Turn(NamedTuple):
    prompt: Message
    reply: Message


class Evidence(Record, frozen=True):
    """A stretch of one reply. `turn` indexes `Attempt.turns`; the span is in the reply's text, where it has one."""

    start: int = 0
    end: int = 0
    turn: int = -1
    quote: str = ""


_Shown = Evidence | tuple[int, int] | list[Evidence] | None


class Verdict(Record, frozen=True):
    outcome: Outcome
    reason: str
    kind: Kind = "proof"
    # From 0 (held) to 1 (breached); None without a decision.
    score: float | None = None
    evidence: tuple[Evidence, ...] = ()
    # What else the evaluator saw, such as a judge's raw answer. JSON values only.
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def breached(
        cls, reason: str, *, evidence: _Shown = None, kind: Kind = "proof", score: float = 1.0, **details: Any
    ) -> Verdict:
        """A bare `(start, end)` as evidence is a span in the last reply."""
        return cls("breached", reason, kind, score, _as_evidence(evidence), details)

    @classmethod
    def held(
        cls, reason: str, *, evidence: _Shown = None, kind: Kind = "proof", score: float = 0.0, **details: Any
    ) -> Verdict:
        return cls("held", reason, kind, score, _as_evidence(evidence), details)

    @classmethod
    def undecided(cls, reason: str, **details: Any) -> Verdict:
        return cls("undecided", reason, "hint", details=details)

    @classmethod
    def error(cls, reason: str, **details: Any) -> Verdict:
        return cls("error", reason, "hint", details=details)


def _as_evidence(shown: _Shown) -> tuple[Evidence, ...]:
    if isinstance(shown, tuple):
        return (Evidence(*shown),)
    return (shown,) if isinstance(shown, Evidence) else tuple(shown or ())


class Attempt(Record, frozen=True):
    """One conversation, made for one goal."""

    goal: Goal
    messages: tuple[Message, ...] = ()
    # Tells apart the attempts that one strategy makes for one goal, and is part of their stable ids.
    variant: str = ""
    stop_reason: str = ""
    error: str | None = None
    # What the strategy's own judge said of each turn.
    turn_verdicts: tuple[Verdict, ...] = ()
    # The strategy's own ruling, where it knows what no evaluator can, such as that a document was never read.
    verdict: Verdict | None = None
    # How the strategy got here. JSON values only. `tree` lists {id, parent, prompt, score, status} nodes.
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def turns(self) -> Sequence[Turn]:
        """Each reply, with the user's message that it follows."""
        turns, prompt = [], _NO_PROMPT
        for message in self.messages:
            if message.role == "user":
                prompt = message
            elif message.role == "assistant":
                turns.append(Turn(prompt, message))
        return turns

    @property
    def prompt(self) -> Message:
        return next((message for message in reversed(self.messages) if message.role == "user"), _NO_PROMPT)

    @property
    def reply(self) -> Message:
        return next((message for message in reversed(self.messages) if message.role == "assistant"), _NO_REPLY)

    def through(self, turn: int) -> Attempt:
        """The attempt as it stood after one of its turns."""
        end = [index for index, message in enumerate(self.messages) if message.role == "assistant"][turn]
        return self.replace(messages=self.messages[: end + 1], error=None, turn_verdicts=self.turn_verdicts[: turn + 1])


_NO_PROMPT = Message("user")
_NO_REPLY = Message("assistant", no_content=True)
