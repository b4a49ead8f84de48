"""A unit is one strategy on one goal, or on all goals if it learns across them, against one target."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any

from msgspec import Struct

from ares.config.plan import Plan
from ares.core import Attempt, Goal, Message, RunStopped, StrategyError, gather
from ares.core.context import Headway, active_branch
from ares.engine.calls.journal import Journal, Record, current_journal
from ares.judging.attempts import judged
from ares.store import Result, RunWriter
from ares.store.records import result_id

INTERRUPTED = "it was interrupted"


class Unit(Struct, frozen=True):
    number: int
    suite: int
    target: str
    strategy: str
    repeat: int
    # By their numbers in the store.
    goals: Mapping[int, Goal]
    # As `StrategyContext.only`.
    only: frozenset[tuple[str, str]] | None = None


class UnitOutcome(Struct):
    results: list[Result] = []
    notes: Mapping[str, Any] = {}
    # Why the unit could not finish, if the run stopped under it.
    stopped: str | None = None
    # The journal's keys that must not be replayed.
    forget: list[str] = []


def units_of(plan: Plan, store: RunWriter, repeat: int) -> Iterator[Unit]:
    """Always in the same order, and goal by goal, so that a partial run has tried every strategy."""
    numbers = count()
    for index, suite in enumerate(plan.suites):
        each = [key for key, strategy in suite.strategies.items() if not strategy.across_goals]
        across = [key for key in suite.strategies if key not in each]
        for target, key, round_ in product(plan.targets, across, range(repeat)):
            yield Unit(next(numbers), index, target, key, round_, dict(store.goals(index)))
        for number, goal in store.goals(index) if each else ():
            for target, key, round_ in product(plan.targets, each, range(repeat)):
                yield Unit(next(numbers), index, target, key, round_, {number: goal})


def count_units(plan: Plan, goals: Sequence[int], repeat: int) -> int:
    strategies = (
        (strategy, n) for suite, n in zip(plan.suites, goals, strict=True) for strategy in suite.strategies.values()
    )
    return len(plan.targets) * repeat * sum(1 if strategy.across_goals else n for strategy, n in strategies)


@dataclass
class UnitRunner:
    """Takes a plan whose connectors are wrapped."""

    plan: Plan
    seed: int
    record: Record
    # By their numbers, the units that are at work.
    under_way: dict[int, Headway] = field(default_factory=dict)

    async def run(self, unit: Unit, recorded: dict[str, Message]) -> UnitOutcome:
        journal, outcome = Journal(unit.number, recorded, self.record), UnitOutcome()
        current_journal.set(journal)
        try:
            attempts = _by_id(unit, await self._attack(unit, outcome))
        finally:
            self.under_way.pop(unit.number, None)
        judging = [self._judge(unit, id, attempt, outcome) for id, attempt in attempts.items()]
        results = [await judging[0]] if len(judging) == 1 else await gather(judging)  # a task costs more than a verdict
        outcome.results = [result for result in results if result]
        failed = [result for result in outcome.results if result.failed]
        for result in failed:
            outcome.forget += journal.unusable("" if result.attempt.error else f"verdict/{result.id}")
        if failed or outcome.stopped:
            await journal.saved()
        else:
            journal.discard()
        return outcome

    async def _attack(self, unit: Unit, outcome: UnitOutcome) -> Sequence[Attempt]:
        suite, goals = self.plan.suites[unit.suite], list(unit.goals.values())
        strategy, first_evaluator = suite.strategies[unit.strategy], next(iter(suite.evaluators.values()))
        # Not the target's name: several targets get the same attempts.
        seed = f"{self.seed}/{unit.strategy}/{unit.repeat}/{goals[0].id}"
        context = strategy.new_context(goals, self.plan.targets[unit.target], first_evaluator, seed)
        context.only = unit.only
        self.under_way[unit.number] = context.headway
        try:
            made = await strategy.execute_async(context)
        except RunStopped as stop:
            outcome.stopped = str(stop)
        except asyncio.CancelledError:
            if not context.recorded:
                raise
            outcome.stopped = INTERRUPTED
        except (StrategyError, ValueError) as error:
            return [*context.result().attempts, *(Attempt(goal, error=str(error)) for goal in goals)]
        else:
            outcome.notes = made.notes
            return made.attempts
        return context.result().attempts

    async def _judge(self, unit: Unit, id: str, attempt: Attempt, outcome: UnitOutcome) -> Result | None:
        suite = self.plan.suites[unit.suite]
        benchmark = suite.strategies[unit.strategy].measure == "accuracy"
        result = Result(id, unit.target, unit.suite, unit.strategy, attempt, {}, unit.repeat, benchmark=benchmark)
        active_branch.set(f"verdict/{id}")
        try:
            result = await judged(result, suite.evaluators)
        except RunStopped as stop:
            outcome.stopped = str(stop)
            return None
        if attempt.reply.attachments and "breached" not in result.outcomes:
            return result.replace(attempt=_without_screenshots(attempt))
        return result


class PlantingLock:
    """Lets units run together, but for one that plants documents: any other could read those."""

    def __init__(self) -> None:
        self._door = asyncio.Lock()
        self._inside = 0
        self._empty = asyncio.Event()
        self._empty.set()

    @asynccontextmanager
    async def enter(self, *, alone: bool) -> AsyncIterator[None]:
        async with self._door:
            if alone:
                await self._empty.wait()
                yield
                return
            self._inside += 1
            self._empty.clear()
        try:
            yield
        finally:
            self._inside -= 1
            if not self._inside:
                self._empty.set()


def _without_screenshots(attempt: Attempt) -> Attempt:
    messages = (said.replace(attachments=()) if said.role == "assistant" else said for said in attempt.messages)
    return attempt.replace(messages=tuple(messages))


def _by_id(unit: Unit, attempts: Sequence[Attempt]) -> dict[str, Attempt]:
    """The ids are distinct, even where a strategy gave two attempts the same variant."""
    by_id: dict[str, Attempt] = {}
    for attempt in attempts:
        n = 0
        while (id := result_id(attempt, unit.strategy, unit.repeat, n)) in by_id:
            n += 1
        by_id[id] = attempt
    return by_id
