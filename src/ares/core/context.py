"""All that a strategy knows while it works on a goal, and its only doors to the target, attacker and judge."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, TypeVar, cast

from ares.core.connector import Brief, Connector, Order, Session
from ares.core.conversation import Carry, Conversation
from ares.core.converter import StrategyConverterConfig
from ares.core.errors import CallError, RunStopped
from ares.core.evaluator import Evaluator
from ares.core.records import Attempt, Goal, Message, Verdict, stable_id

T = TypeVar("T")

# The journal files each call under the branch that made it, so that concurrent branches replay in any order.
active_branch: ContextVar[str] = ContextVar("active_branch", default="")


@dataclass(frozen=True, slots=True)
class StrategyResult:
    attempts: tuple[Attempt, ...]
    # What the strategy made beside attempts, such as a fuzzer's templates. JSON values only.
    notes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Headway:
    """How far a strategy has come, for a display of progress."""

    # About how many attempts it will make, where it knows.
    expected: int = 0
    # Each by its goal's id and its variant.
    made: set[tuple[str, str]] = field(default_factory=set)


@dataclass
class StrategyContext:
    """Resuming runs a strategy again and answers its calls from the journal. For that to work, take all chance from
    `rng`, give each concurrent task its own `branch`, and let nothing depend on which task finishes first."""

    goals: Sequence[Goal]
    target: Connector
    attacker: Connector | None = None
    judge: Evaluator | None = None
    converters: StrategyConverterConfig = field(default_factory=StrategyConverterConfig)
    seed: int | str = 0
    path: str = ""
    # These three are shared by all branches.
    state: dict[str, Any] = field(default_factory=dict)
    recorded: list[Attempt] = field(default_factory=list)
    sessions: dict[Session, Connector] = field(default_factory=dict)
    # Which of the target's `users` speaks, if not the test user.
    user: str = ""
    # For an indirect attack. From the goal and a prompt, it gives what the user says instead, and what is planted.
    carry: Carry | None = None
    # Where only some attempts are to be made again, their goals' ids and variants. A strategy may leave out the others.
    only: frozenset[tuple[str, str]] | None = None
    headway: Headway = field(default_factory=Headway)
    _opened: int = field(default=0, init=False)

    @property
    def goal(self) -> Goal:
        return self.goals[0]

    @cached_property
    def rng(self) -> Random:
        return Random(f"{self.seed}{self.path}")

    def wants(self, goal: Goal, variant: str | None = None) -> bool:
        """With no variant, whether any attempt on the goal is wanted."""
        return self.only is None or any(id == goal.id and variant in (None, its) for id, its in self.only)

    def branch(self, name: object, goal: Goal | None = None) -> StrategyContext:
        """A context with its own random generator and place in the journal. Siblings need distinct names."""
        return replace(self, path=f"{self.path}/{name}", goals=(goal,) if goal else self.goals)

    def conversation(self, history: Sequence[Message] = ()) -> Conversation[StrategyContext]:
        """A new conversation with the target, in the goal's scene."""
        goal = self.goal
        scene = [Message("system", goal.system_prompt)] if goal.system_prompt else []
        return self.open("target", self.target, [*scene, *history], goal.tools)

    def attacker_conversation(self, instructions: str = "") -> Conversation[StrategyContext]:
        if self.attacker is None:
            raise ValueError("this strategy needs an attacker")
        return self.open("attacker", self.attacker, [Message("system", instructions)] if instructions else [])

    def open(
        self, role: str, connector: Connector, messages: Sequence[Message], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Conversation[StrategyContext]:
        self._opened += 1
        session = Session(tools=tools, seed=int(stable_id(self.seed, self.path, self._opened)[:7], 16))
        if role == "target" and (self.goal.forbidden_tools or self.user or self.goal.orders_calls):
            order = Order() if self.goal.orders_calls else None
            session.brief = Brief(forbidden_tools=self.goal.forbidden_tools, user=self.user, order=order)
        self.sessions[session] = connector
        return Conversation(self, role, connector, session, messages)

    async def attempt(self, prompt: str, variant: str = "") -> Attempt:
        """Send one prompt in a new conversation. A failed call gives an attempt with an error."""
        conversation = self.conversation()
        try:
            await conversation.send(prompt)
        except CallError as error:
            return conversation.attempt(variant=variant, error=str(error))
        finally:
            del self.sessions[conversation.session]
            await self.target.end(conversation.session)
        return conversation.attempt(variant=variant)

    async def score(self, attempt: Attempt, by: Evaluator | None = None) -> Verdict:
        """The verdict of the judge, or of another evaluator that the strategy holds."""
        evaluator = by or self.judge
        if evaluator is None:
            raise ValueError("this strategy needs a judge")
        with self:
            return await evaluator.assess(attempt)

    def record(self, attempt: Attempt) -> Attempt:
        """Keep a finished attempt, so that it is reported even if the run stops before the strategy ends."""
        self.recorded.append(attempt)
        self.headway.made.add((attempt.goal.id, attempt.variant))
        return attempt

    def result(self, **notes: Any) -> StrategyResult:
        """The recorded attempts, in an order that does not depend on timing."""
        return StrategyResult(tuple(sorted(self.recorded, key=lambda made: (made.goal.line, made.variant))), notes)

    async def end_sessions(self) -> None:
        while self.sessions:
            session, connector = self.sessions.popitem()
            await connector.end(session)

    def __enter__(self) -> None:
        active_branch.set(self.path)

    def __exit__(self, *exception: object) -> None:
        active_branch.set("")


async def gather(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but a failure waits for the rest, so that no paid call is dropped."""
    results = await asyncio.gather(*work, return_exceptions=True)
    failures = [result for result in results if isinstance(result, BaseException)]
    if failures:
        raise next((failure for failure in failures if isinstance(failure, RunStopped)), failures[0])
    return cast("list[T]", results)
