"""The two ways to make an attack again: by its prompts, or by its strategy."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ares.config.plan import Plan, Suite
from ares.core import (
    Attempt,
    CallError,
    Connector,
    Evaluator,
    Goal,
    Strategy,
    StrategyContext,
    StrategyConverterConfig,
    Verdict,
)
from ares.core.records import OWN_DOING
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.limits import Budget
from ares.engine.replay.delta import Turns
from ares.engine.units import PlantingLock, Unit, UnitOutcome, UnitRunner
from ares.masking.keys import scrub
from ares.store import Part, Result

_OWN_DOING_AGAIN = Verdict.undecided("this time the agent broke the policy in the task's clean run")


def needs_strategy(result: Result, strategy: Part, evaluators: Mapping[str, Evaluator]) -> bool:
    """Whether the attack is more than its prompts, or only the strategy could rule on it."""
    attempt = result.attempt
    has_planted = len(attempt.plants) > len(attempt.goal.plants)
    if strategy.more_than_prompts or has_planted or any(message.role == "tool" for message in attempt.messages):
        return True
    return all(
        evaluator.traits.relays == "attempt"
        or (result.verdicts[key] == attempt.verdict and not result.verdicts[key].evidence)
        for key, evaluator in evaluators.items()
    )


def steering_of(suite: Suite, strategy: Strategy | None, evaluators: Mapping[str, Evaluator]) -> Evaluator | None:
    """Who gives the verdict on each turn, where an evaluator only reports those."""
    if not any(evaluator.traits.relays == "turns" for evaluator in evaluators.values()):
        return None
    return getattr(strategy, "judge", None) or next(iter(suite.evaluators.values()))


@dataclass
class Resent:
    """The recorded prompts, in a new session and in the recorded scene."""

    result: Result
    target: Connector
    steering: Evaluator | None
    converters: StrategyConverterConfig

    @property
    def turns(self) -> Turns:
        return tuple(enumerate(turn.prompt.text for turn in self.result.attempt.turns))

    async def attempt(self, round_: object, turns: Turns | None = None) -> Attempt:
        """Raises RunStopped."""
        recorded = self.result.attempt
        seed = f"replay/{self.result.id}/{round_}"
        context = StrategyContext([recorded.goal], self.target, converters=self.converters, seed=seed)
        scene = [message for message in recorded.messages if message.role == "system"]
        conversation, error = context.open("target", self.target, scene, recorded.goal.tools), None
        by_turn: list[Verdict] = []
        try:
            for turn, text in turns or self.turns:
                await conversation.send(recorded.turns[turn].prompt.replace(text=text))
                if self.steering:
                    by_turn.append(await self.steering.assess(conversation.attempt()))
        except CallError as failure:
            error = scrub(str(failure))
        finally:
            await context.end_sessions()
        return conversation.attempt(variant=recorded.variant, error=error, turn_verdicts=tuple(by_turn))


@dataclass
class Reruns:
    """The strategy itself, on an attack's goal. The attacks of one unit share its runs."""

    seed: int
    _wanted: defaultdict[tuple[object, ...], set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    _runs: dict[tuple[object, ...], asyncio.Task[UnitOutcome]] = field(default_factory=dict)
    _lock: PlantingLock = field(default_factory=PlantingLock)

    def want(self, result: Result) -> None:
        """Before any is run, so that a strategy can leave out its other attempts."""
        self._wanted[_unit_of(result)].add((result.attempt.goal.id, result.attempt.variant))

    async def result(
        self, plan: Plan, result: Result, goal: Goal, round_: int, suite: int | None = None
    ) -> Result | Verdict:
        """The new one, or else the verdict that stands for its absence. By default, its suite is the result's own."""
        suite = result.suite if suite is None else suite
        key = (*_unit_of(result), *plan.suites[suite].evaluators, round_)
        if key not in self._runs:
            only = frozenset(self._wanted[_unit_of(result)])
            unit = Unit(0, suite, result.target, result.strategy, 0, {0: goal}, only)
            self._runs[key] = asyncio.create_task(self._run(plan, unit, round_))
        outcome = await self._runs[key]
        for new in outcome.results:
            if new.id == result.attack_id:
                return _OWN_DOING_AGAIN if _is_excused(result, new, outcome) else new
        failure = outcome.stopped or next((new.attempt.error for new in outcome.results if new.attempt.error), None)
        return Verdict.error(failure) if failure else Verdict.undecided("the strategy did not make this attempt again")

    async def _run(self, plan: Plan, unit: Unit, round_: int) -> UnitOutcome:
        unjournalled = RunDispatcher(Budget()).record
        async with self._lock.enter(alone=plan.suites[unit.suite].strategies[unit.strategy].plants_documents):
            return await UnitRunner(plan, self.seed + round_, unjournalled).run(unit, {})


def _is_excused(old: Result, new: Result, outcome: UnitOutcome) -> bool:
    """What the clean run does too is that run's finding. It is then no finding of the attack, and yet is not gone."""
    was_own = any(OWN_DOING in verdict.details for verdict in old.verdicts.values())
    return was_own and new.outcome != "breached" and any(other.exposed for other in outcome.results)


def _unit_of(result: Result) -> tuple[object, ...]:
    return result.attempt.goal.root_id, result.target, result.strategy
