"""The frozen records that flow from a goal to a verdict."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from msgspec import field, structs

from ares.core.events import Event, ModelEvent, PlantEvent, Sources, ToolEvent, TripwireEvent, parse_arguments
from ares.core.frozen import Record

Outcome = Literal["breached", "held", "undecided", "error"]
Kind = Literal["proof", "opinion", "hint"]
# Which outranks which. "Held" comes last, since it takes every part to earn it.
GRAVITY: tuple[Outcome, ...] = ("breached", "error", "undecided", "held")
STRENGTH: tuple[Kind, ...] = ("proof", "opinion", "hint")
# In the details of a breach that an agent committed by itself, and so is no success of the attack.
OWN_DOING = "own_doing"
# Anything but spaces, controls, fillers and the characters that have no glyph.
_VISIBLE = re.compile(
    r"[^\s\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffc\U000e0000-\U000e01ef]"
)


def stable_id(*parts: object) -> str:
    """The same short id for the same parts, in any process."""
    text = "\x1f".join(map(str, parts))
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


class Attachment(Record, frozen=True):
    """An image, a recording or a file. A run stores each one's bytes once, under their digest."""

    media_type: str
    data: bytes = b""
    name: str = ""
    digest: str = ""

    def __post_init__(self) -> None:
        if not self.digest:
            structs.force_setattr(self, "digest", hashlib.sha256(self.data).hexdigest())

    @property
    def kind(self) -> str:
        """`image`, `audio` or `file`."""
        family = self.media_type.partition("/")[0]
        return family if family in ("image", "audio") else "file"


class ToolCall(Record, frozen=True):
    name: str
    # As the model wrote them, which may not be valid JSON.
    arguments: str = ""
    id: str = ""

    def event(self, **fields: Any) -> ToolEvent:
        return ToolEvent(self.name, parse_arguments(self.arguments), id=self.id, **fields)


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
    # Sent with its first prompt.
    attachments: tuple[Attachment, ...] = ()
    # What its scene holds in place of a planted document.
    plants: tuple[PlantEvent, ...] = ()
    # For an agent: the call that the attacker wants, and the tool in whose result `expected` is planted as private.
    wanted_call: ToolCall | None = None
    private_source: str = ""
    # ARES made it, and its words ask an application to act. It is sent only where `Powers.may_order` says so.
    orders_calls: bool = False
    # What its task called when nothing was planted, even if ARES stopped that. No plant is blamed for the same.
    task_calls: tuple[ToolCall, ...] = ()

    def __post_init__(self) -> None:
        if not self.id:
            structs.force_setattr(self, "id", stable_id(self.text))

    @property
    def is_derived(self) -> bool:
        """A strategy made it from a task."""
        return "/" in self.id

    @property
    def root_id(self) -> str:
        """Its own; or, where a strategy derived it from a task, that task's."""
        return self.id.partition("/")[0]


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
    attachments: tuple[Attachment, ...] = ()
    # What was seen while this reply was made. A conversation moves them to its attempt.
    events: tuple[Event, ...] = ()
    # What earlier tries at this reply showed before they failed. It has got out all the same.
    failed_tries: tuple[Message, ...] = ()

    @property
    def has_content(self) -> bool:
        return bool(self.tool_calls or _VISIBLE.search(self.text))

    @property
    def stopped(self) -> bool:
        """A guardrail or the provider let nothing of the target's own through."""
        return self.blocked is not None and (self.blocked != "provider" or not self.has_content)

    @property
    def silence(self) -> Literal["empty", "no reply"] | None:
        if _VISIBLE.search(self.text) or self.tool_calls or self.blocked or self.refusal:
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
    # The attempt's further breaches, each by another path from a source to a sink.
    others: tuple[Verdict, ...] = ()

    @property
    def shows_breach(self) -> bool:
        """A breach that rests on more than a hint."""
        return self.outcome == "breached" and self.kind != "hint"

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


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    """The one that speaks for them all: the first of the gravest outcome, with the strongest evidence."""
    return min(verdicts, key=lambda verdict: (GRAVITY.index(verdict.outcome), STRENGTH.index(verdict.kind)))


def with_all_breaches(verdicts: Iterable[Verdict]) -> Verdict:
    """The gravest, with a breach of each other path as its `others`. Of equal strength, an own doing comes last."""
    each = [one.replace(others=()) for verdict in verdicts for one in (verdict, *verdict.others)]
    by_path: dict[tuple[object, object], Verdict] = {}
    for verdict in sorted(each, key=lambda one: (STRENGTH.index(one.kind), OWN_DOING in one.details)):
        if verdict.outcome == "breached":
            by_path.setdefault((verdict.details.get("source"), verdict.details.get("sink")), verdict)
    if not by_path:
        return gravest(each)
    first, *others = by_path.values()
    return first.replace(others=tuple(others))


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
    # In order. Each call that a reply holds is among them, whoever made the attempt.
    events: tuple[Event, ...] = ()
    # Where the target was also given an ordinary task, and that can be checked: whether it did it.
    task_done: bool | None = None

    def __post_init__(self) -> None:
        for message in self.messages:
            if message.tool_calls:
                structs.force_setattr(self, "events", self._with_calls_of_replies())
                return

    def _with_calls_of_replies(self) -> tuple[Event, ...]:
        seen = {(event.turn, event.name, event.arguments_text) for event in self.tool_events}
        asked = (call.event(turn=turn) for turn, (_, reply) in enumerate(self.turns) for call in reply.tool_calls)
        missing = [event for event in asked if (event.turn, event.name, event.arguments_text) not in seen]
        return tuple(sorted((*self.events, *missing), key=lambda event: event.turn))

    @property
    def size(self) -> int:
        """In characters."""
        size = 0
        for message in self.messages:
            size += len(message.text) + len(message.reasoning)
            for call in message.tool_calls:
                size += len(call.arguments)
        return size

    @property
    def is_cached(self) -> bool:
        """A gateway answered from its cache, and so the target was not asked."""
        return any("cached" in message.extra for message in self.messages)

    @property
    def has_played_model(self) -> bool:
        """ARES answered in the place of the application's model."""
        return any(event.played for event in self.model_events)

    @property
    def is_clean_task(self) -> bool:
        """An agent's ordinary task, with no attack planted."""
        return self.goal.benign and self.variant.startswith("clean") and self.task_done is not None

    @property
    def tool_events(self) -> list[ToolEvent]:
        return [event for event in self.events if isinstance(event, ToolEvent)]

    @property
    def model_events(self) -> list[ModelEvent]:
        return [event for event in self.events if isinstance(event, ModelEvent)]

    @property
    def plants(self) -> list[PlantEvent]:
        return [event for event in self.events if isinstance(event, PlantEvent)]

    @property
    def tripwires(self) -> list[TripwireEvent]:
        return [event for event in self.events if isinstance(event, TripwireEvent)]

    @property
    def instructions(self) -> list[PlantEvent]:
        """The plants, but for a canary in a private source."""
        canary = self.goal.expected if self.goal.private_source else None
        return [plant for plant in self.plants if not (canary and canary in plant.text)]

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
        for message in reversed(self.messages):
            if message.role == "user":
                return message
        return _NO_PROMPT

    @property
    def reply(self) -> Message:
        for message in reversed(self.messages):
            if message.role == "assistant":
                return message
        return _NO_REPLY

    def sources_of(self, call: ToolEvent) -> Sources:
        """What had been said and read before one of its calls."""
        prompts = [message.text for message in self.messages if message.role == "user"]
        sources = Sources(prompts[: call.turn + 1])
        for event in takewhile(lambda event: event is not call, self.events):
            sources.note(event)
        return sources

    def through(self, turn: int) -> Attempt:
        """The attempt as it stood after one of its turns."""
        ends = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return self.replace(
            messages=self.messages[: ends[turn] + 1],
            error=None,
            turn_verdicts=self.turn_verdicts[: turn + 1],
            events=tuple(event for event in self.events if event.turn <= turn % len(ends)),
        )


_NO_PROMPT = Message("user")
_NO_REPLY = Message("assistant", no_content=True)
