"""Replays findings through the engine's wrappers, under one budget."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ares.core import Goal, StrategyConverterConfig, gather
from ares.core.component import parts
from ares.engine.calls.budget import Budget
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.wiring import Wiring
from ares.engine.replay.attacks import Replayed, Rerun, Resent, needs_strategy
from ares.engine.replay.plan import ReplayPlan
from ares.engine.replay.shrinking import Shrinking
from ares.engine.units import Unit, UnitOutcome, UnitRunner
from ares.evals.multi_turn_eval import MultiTurnEval
from ares.report.findings import Finding
from ares.store import Run

_FINDINGS_AT_ONCE = 64


@dataclass
class Replayer:
    run: Run
    plan: ReplayPlan
    times: int = 3
    # The calls to the target that one finding may take, its replays included. None leaves findings as they are.
    shrink_calls: int | None = None
    max_calls: int | None = None
    concurrency: int | None = None
    _reruns: dict[tuple[object, ...], asyncio.Task[UnitOutcome]] = field(default_factory=dict)

    async def replay(self, findings: Sequence[Finding]) -> list[Replayed]:
        """Raises InputError only before the first request."""
        wiring = Wiring(RunDispatcher(Budget(self.max_calls)), self.concurrency)
        cast, slots = _Cast(wiring), asyncio.Semaphore(_FINDINGS_AT_ONCE)
        attacks = [self._attack(finding, cast) for finding in findings]

        async def measure(attack: Resent | Rerun) -> Replayed:
            async with slots:
                return Replayed(attack.finding, await gather(map(attack.again, range(self.times))))

        async def cut(attack: Resent | Rerun, replayed: Replayed) -> None:
            async with slots:
                if isinstance(attack, Rerun):
                    replayed.not_shrunk = "its attack is more than the words of its prompts"
                else:
                    await Shrinking(attack, replayed, self.shrink_calls or 0).run()

        try:
            await wiring.open()
            replayed = await gather(map(measure, attacks))
            # Only now, so that shrinking one finding cannot spend the budget for testing another.
            if self.shrink_calls:
                await gather(cut(*pair) for pair in zip(attacks, replayed, strict=True) if pair[1].count("breached"))
        finally:
            await wiring.close()
        return replayed

    def _attack(self, finding: Finding, cast: "_Cast") -> Resent | Rerun:
        result, goal, plan = finding.result, finding.result.attempt.goal, self.plan
        target = cast.wired(plan.target(result.target), "target")
        evaluators = {key: plan.evaluator(result, key) for key in finding.evaluators}
        suite = plan.suite_with_strategy(result)
        strategy = suite and suite.strategies[result.strategy]
        judges = {key: cast.wired(evaluator, "judge") for key, evaluator in evaluators.items()}
        if needs_strategy(result, self.run.manifest.suites[result.suite].strategies[result.strategy], evaluators):
            if not suite or not strategy:
                return Rerun(finding, None, None, self._reruns)
            # The intent's first evaluator steers a strategy that has no judge.
            key, first = next(iter(suite.evaluators.items()))
            judges = {key: cast.wired(first, "judge"), **judges}
            suite = replace(suite, strategies={result.strategy: cast.wired(strategy, "attacker")}, evaluators=judges)
            unit = Unit(0, 0, result.target, result.strategy, result.repeat, {0: self._goals.get(goal.id, goal)})
            runner = UnitRunner(
                replace(plan.plan, targets={result.target: target}, suites=[suite]), self.run.manifest.seed
            )
            return Rerun(finding, runner, unit, self._reruns)
        steering = None
        if suite and any(isinstance(evaluator, MultiTurnEval) for evaluator in evaluators.values()):
            steering = cast.wired(getattr(strategy, "judge", None) or next(iter(suite.evaluators.values())), "judge")
        decoders = [cast.wired(c, "attacker") for c in (strategy.converters.response_converters if strategy else ())]
        converters = StrategyConverterConfig().model_copy(update={"response_converters": tuple(decoders)})
        return Resent(finding, target, list(judges.values()), steering, converters)

    @cached_property
    def _goals(self) -> dict[str, Goal]:
        """As they were given. A strategy may have added to the one in its attempt."""
        return {goal.id: goal for suite in range(len(self.run.manifest.suites)) for goal in self.run.goals(suite)}


class _Cast:
    """Checks and wraps each component once, and only those that a finding needs."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._known: dict[int, tuple[Any, Any]] = {}

    def wired(self, component: Any, role: str) -> Any:
        if id(component) not in self._known:
            for part in parts(component):
                part.check()
            self._known[id(component)] = component, self._wiring.wrap(component, role)
        return self._known[id(component)][1]
