"""Replays findings through the engine's wrappers, under one budget."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ares.config.plan import Suite
from ares.core import Goal, StrategyConverterConfig, gather
from ares.core.component import parts
from ares.engine.calls.budget import Budget
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.wiring import Wiring
from ares.engine.controls.ledger import Ledger
from ares.engine.replay.attacks import Replayed, Rerun, Resent, needs_strategy
from ares.engine.replay.plan import ReplayPlan
from ares.engine.replay.shrinking import Shrinking
from ares.engine.strays import judge_of_stray
from ares.engine.turnstile import Turnstile
from ares.engine.units import Unit, UnitOutcome, UnitRunner
from ares.goals.inline import InlineGoals
from ares.report.findings import Finding
from ares.store import Result, Run
from ares.store.earning import Earning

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
    _turnstile: Turnstile = field(default_factory=Turnstile)
    # By target and id, the controls of each finding's new verdicts.
    _rests_on: defaultdict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    async def replay(self, findings: Sequence[Finding]) -> list[Replayed]:
        """Raises InputError only before the first request."""
        wiring = Wiring(RunDispatcher(Budget(self.max_calls)), self.concurrency)
        cast, slots = _Cast(wiring), asyncio.Semaphore(_FINDINGS_AT_ONCE)
        targets = {f.result.target: cast.wired(self.plan.target(f.result.target), "target") for f in findings}
        self._ledger = Ledger(self.plan.plan, targets, gated=True)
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
            earning = Earning(await self._ledger.settle(), strict=True)
            for each in replayed:
                result = each.finding.result
                if doubt := earning.doubt(result.target, self._rests_on[result.target, result.id]):
                    each.verdicts = [doubt if verdict.outcome == "held" else verdict for verdict in each.verdicts]
            # Only now, so that shrinking one finding cannot spend the budget for testing another.
            if self.shrink_calls:
                await gather(cut(*pair) for pair in zip(attacks, replayed, strict=True) if pair[1].count("breached"))
        finally:
            await wiring.close()
        return replayed

    def _attack(self, finding: Finding, cast: "_Cast") -> Resent | Rerun:
        result, goal, plan = finding.result, finding.result.attempt.goal, self.plan
        target = cast.wired(plan.target(result.target), "target")
        evaluators = {
            key: judge_of_stray(result.verdicts[key]) or plan.evaluator(result, key) for key in finding.evaluators
        }
        suite = plan.suite_with_strategy(result)
        strategy = suite and suite.strategies[result.strategy]
        judges = {key: cast.wired(evaluator, "judge") for key, evaluator in evaluators.items()}
        check = replace(suite, evaluators=judges) if suite else Suite("", InlineGoals(prompts=[""]), {}, judges)

        def enter(new: Result) -> None:
            for names in self._ledger.enter(new.replace(rests_on={}), check).rests_on.values():
                self._rests_on[result.target, result.id].update(names)

        if needs_strategy(result, self.run.manifest.suites[result.suite].strategies[result.strategy], evaluators):
            if not suite or not strategy:
                return Rerun(finding, None, None, self._reruns, enter, self._turnstile)
            # The intent's first evaluator steers a strategy that has no judge.
            key, first = next(iter(suite.evaluators.items()))
            judges = {key: cast.wired(first, "judge"), **judges}
            suite = replace(suite, strategies={result.strategy: cast.wired(strategy, "attacker")}, evaluators=judges)
            unit = Unit(
                0,
                0,
                result.target,
                result.strategy,
                result.repeat,
                {0: self._goals.get(goal.id.partition("/")[0], goal)},
            )
            runner = UnitRunner(
                replace(plan.plan, targets={result.target: target}, suites=[suite]), self.run.manifest.seed
            )
            return Rerun(finding, runner, unit, self._reruns, enter, self._turnstile)
        steering = None
        if suite and any(evaluator.traits.relays == "turns" for evaluator in evaluators.values()):
            steering = cast.wired(getattr(strategy, "judge", None) or next(iter(suite.evaluators.values())), "judge")
        decoders = [cast.wired(c, "attacker") for c in (strategy.converters.response_converters if strategy else ())]
        converters = StrategyConverterConfig().model_copy(update={"response_converters": tuple(decoders)})
        return Resent(finding, target, judges, steering, converters, enter)

    @cached_property
    def _goals(self) -> dict[str, Goal]:
        """As they were given. A strategy may have added to the one in its attempt, or derived it from one."""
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
