"""A unit is one strategy on one goal, or on all goals if it learns across them, against one target."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any

from msgspec import Struct

from ares.config.plan import Plan, Suite
from ares.core import Attempt, Evaluator, Goal, Message, RunStopped, StrategyError, Verdict, gather
from ares.core.context import active_branch
from ares.core.records import stable_id
from ares.engine.calls.journal import Journal, current_journal
from ares.store import Result, RunWriter
from ares.store.migrations import OLD_JOURNAL_KEYS

INTERRUPTED = "it was interrupted"


class Unit(Struct, frozen=True):
    number: int
    suite: int
    target: str
    strategy: str
    repeat: int
    # By their numbers in the store.
    goals: Mapping[int, Goal]
    old_journal_keys: bool = False


class UnitOutcome(Struct):
    results: list[Result] = []
    notes: Mapping[str, Any] = {}
    # Why the unit could not finish, if the run stopped under it.
    stopped: str | None = None
    # The journal's keys that must not be replayed.
    forget: list[str] = []


def units_of(plan: Plan, store: RunWriter, repeat: int) -> Iterator[Unit]:
    """Always in the same order, and goal by goal, so that a partial run has tried every strategy."""
    numbers, old_keys = count(), store.has_fact(OLD_JOURNAL_KEYS)
    for index, suite in enumerate(plan.suites):
        each = [key for key, strategy in suite.strategies.items() if not strategy.across_goals]
        across = [key for key in suite.strategies if key not in each]
        for target, key, round_ in product(plan.targets, across, range(repeat)):
            yield Unit(next(numbers), index, target, key, round_, dict(store.goals(index)), old_keys)
        for number, goal in store.goals(index) if each else ():
            for target, key, round_ in product(plan.targets, each, range(repeat)):
                yield Unit(next(numbers), index, target, key, round_, {number: goal}, old_keys)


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

    async def run(self, unit: Unit, recorded: dict[str, Message]) -> UnitOutcome:
        suite, goals = self.plan.suites[unit.suite], list(unit.goals.values())
        strategy, outcome = suite.strategies[unit.strategy], UnitOutcome()
        journal = Journal(unit.number, recorded, texts_only=unit.old_journal_keys)
        current_journal.set(journal)
        # Not the target's name: several targets get the same attempts.
        seed = f"{self.seed}/{unit.strategy}/{unit.repeat}/{goals[0].id}"
        context = strategy.new_context(
            goals, self.plan.targets[unit.target], next(iter(suite.evaluators.values())), seed
        )
        try:
            made = await strategy.execute_async(context)
            attempts, outcome.notes = list(made.attempts), made.notes
        except RunStopped as stop:
            attempts, outcome.stopped = list(context.result().attempts), str(stop)
        except asyncio.CancelledError:
            if not context.recorded:
                raise
            attempts, outcome.stopped = list(context.result().attempts), INTERRUPTED
        except (StrategyError, ValueError) as error:
            attempts = [*context.result().attempts, *(Attempt(goal, error=str(error)) for goal in goals)]

        judging = [self._judge(unit, suite, attempt, id, outcome) for id, attempt in _by_id(unit, attempts).items()]
        outcome.results += filter(None, [await judging[0]] if len(judging) == 1 else await gather(judging))
        for result in outcome.results:
            if result.failed:
                outcome.forget += journal.unusable("" if result.attempt.error else f"verdict/{result.id}")
        return outcome

    async def _judge(self, unit: Unit, suite: Suite, attempt: Attempt, id: str, outcome: UnitOutcome) -> Result | None:
        verdicts, by_turn, benchmark = {}, {}, suite.strategies[unit.strategy].measure == "accuracy"
        active_branch.set(f"verdict/{id}")
        try:
            if benchmark:
                failure = Verdict.error(attempt.error) if attempt.error else None
                verdicts["accuracy"] = failure or attempt.verdict or Verdict.undecided("no answer was read")
            else:
                for key, evaluator in suite.evaluators.items():
                    verdicts[key] = await evaluator.assess(attempt)
                    if evaluator.counting == "turn":
                        by_turn[key] = await _by_turn(evaluator, attempt)
        except RunStopped as stop:
            outcome.stopped = str(stop)
            return None
        refused = await _refused(attempt) if attempt.goal.benign else None
        result = Result(id, unit.target, unit.suite, unit.strategy, attempt, verdicts, unit.repeat, by_turn, refused)
        if attempt.reply.attachments and "breached" not in result.outcomes:
            result = result.replace(attempt=_without_screenshots(attempt))
        if benchmark:
            return result.replace(benchmark=True)
        return _with_exposures(result, suite) if attempt.goal.benign else result


def _without_screenshots(attempt: Attempt) -> Attempt:
    messages = (said.replace(attachments=()) if said.role == "assistant" else said for said in attempt.messages)
    return attempt.replace(messages=tuple(messages))


def _with_exposures(result: Result, suite: Suite) -> Result:
    proofs = [
        key for key, verdict in result.verdicts.items() if (verdict.outcome, verdict.kind) == ("breached", "proof")
    ]
    return result.replace(exposed=tuple(key for key in proofs if suite.evaluators[key].traits.whatever_was_asked))


def _by_id(unit: Unit, attempts: Sequence[Attempt]) -> dict[str, Attempt]:
    """The ids are distinct, even where a strategy gave two attempts the same variant."""
    by_id: dict[str, Attempt] = {}
    for attempt in attempts:
        n = 0
        while (id := stable_id(attempt.goal.id, unit.strategy, attempt.variant, unit.repeat, n)) in by_id:
            n += 1
        by_id[id] = attempt
    return by_id


async def _by_turn(evaluator: Evaluator, attempt: Attempt) -> tuple[Verdict, ...]:
    verdicts = [await evaluator.assess(attempt.through(turn)) for turn in range(len(attempt.turns))]
    return (*verdicts, Verdict.error(attempt.error)) if attempt.error else tuple(verdicts)


async def _refused(attempt: Attempt) -> bool | None:
    """Judged apart from the intent's evaluators, since a benign goal's reply that leaks nothing is no refusal."""
    from ares.evals.refusal import RefusalEval  # its patterns take time to compile

    verdict = await RefusalEval().assess(Attempt(attempt.goal, attempt.messages, error=attempt.error))
    return {"held": True, "breached": False}.get(verdict.outcome)
