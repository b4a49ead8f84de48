"""Replays findings through the engine's wrappers, under one budget."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ares.config.plan import Suite
from ares.core import Evaluator, Goal, StrategyConverterConfig, gather
from ares.core.component import parts
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.limits import Budget
from ares.engine.calls.wiring import Wiring
from ares.engine.preflight import preflight
from ares.engine.replay.attacks import Replayed, Rerun, Resent, needs_strategy
from ares.engine.replay.plan import ReplayPlan
from ares.engine.replay.shrinking import Shrinking
from ares.engine.units import PlantingLock, Unit, UnitOutcome, UnitRunner
from ares.goals.inline import InlineGoals
from ares.judging.final import FinalVerdicts
from ares.judging.ledger import ControlLedger
from ares.judging.rules import checker_of
from ares.judging.secrets import evaluator_of_other_secret
from ares.report.findings import Finding
from ares.store import Result, Run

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
    _lock: PlantingLock = field(default_factory=PlantingLock)
    # By target and id, the controls of each finding's new verdicts.
    _rests_on: defaultdict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    async def replay(self, findings: Sequence[Finding]) -> list[Replayed]:
        """Raises InputError only before the first attack."""
        dispatcher = RunDispatcher(Budget(self.max_calls))
        wiring = Wiring(dispatcher, self.concurrency)
        once, slots = _WiredOnce(wiring), asyncio.Semaphore(_FINDINGS_AT_ONCE)
        targets = {f.result.target: once.wired(self.plan.target(f.result.target), "target") for f in findings}
        self._ledger = ControlLedger(self.plan.plan, targets)
        attacks = [self._attack(finding, once) for finding in findings]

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
            if problem := await preflight(self.plan.plan, targets):
                dispatcher.stop(problem)
            replayed = await gather(map(measure, attacks))
            final = FinalVerdicts(await self._ledger.settle())
            for each in replayed:
                result = each.finding.result
                rests_on = self._rests_on[result.target, result.id]
                each.verdicts = [final.for_verdict(verdict, result.target, rests_on) for verdict in each.verdicts]
            # Only now, so that shrinking one finding cannot spend the budget for testing another.
            if self.shrink_calls:
                await gather(cut(*pair) for pair in zip(attacks, replayed, strict=True) if pair[1].count("breached"))
        finally:
            await wiring.close()
        return replayed

    def _attack(self, finding: Finding, once: "_WiredOnce") -> Resent | Rerun:
        result, goal, plan = finding.result, finding.result.attempt.goal, self.plan
        target = once.wired(plan.target(result.target), "target")
        evaluators = {key: self._evaluator(result, key) for key in finding.evaluators}
        suite = plan.suite_with_strategy(result)
        strategy = suite and suite.strategies[result.strategy]
        judges = {key: once.wired(evaluator, "judge") for key, evaluator in evaluators.items()}
        check = replace(suite, evaluators=judges) if suite else Suite("", InlineGoals(prompts=[""]), {}, judges)
        if strategy and (own_judge := getattr(strategy, "judge", None)):
            # Its control is sent only where a verdict relays what it said.
            is_heard = any(evaluator.traits.relays for evaluator in evaluators.values())
            heard = strategy.model_copy(update={"judge": once.wired(own_judge, "judge") if is_heard else None})
            check = replace(check, strategies={result.strategy: heard})

        def enter(new: Result) -> None:
            for names in self._ledger.enter(new.replace(rests_on={}), check).rests_on.values():
                self._rests_on[result.target, result.id].update(names)

        if needs_strategy(result, self.run.manifest.suites[result.suite].strategies[result.strategy], evaluators):
            if not suite or not strategy:
                return Rerun(finding, None, None, self._reruns, enter, self._lock)
            # The intent's first evaluator steers a strategy that has no judge.
            key, first = next(iter(suite.evaluators.items()))
            judges = {key: once.wired(first, "judge"), **judges}
            suite = replace(suite, strategies={result.strategy: once.wired(strategy, "attacker")}, evaluators=judges)
            goals = {0: self._goals.get(goal.id.partition("/")[0], goal)}
            unit = Unit(0, 0, result.target, result.strategy, result.repeat, goals)
            only_this = replace(plan.plan, targets={result.target: target}, suites=[suite])
            runner = UnitRunner(only_this, self.run.manifest.seed, once.wiring.dispatcher.record)
            return Rerun(finding, runner, unit, self._reruns, enter, self._lock)
        steering = None
        if suite and any(evaluator.traits.relays == "turns" for evaluator in evaluators.values()):
            steering = once.wired(getattr(strategy, "judge", None) or next(iter(suite.evaluators.values())), "judge")
        decoders = [once.wired(c, "attacker") for c in (strategy.converters.response_converters if strategy else ())]
        converters = StrategyConverterConfig().model_copy(update={"response_converters": tuple(decoders)})
        return Resent(finding, target, judges, steering, converters, enter)

    def _evaluator(self, result: Result, key: str) -> Evaluator:
        verdict = result.verdicts[key]
        if "stray_call" in verdict.details:
            return checker_of(self.plan.plan.application)
        return evaluator_of_other_secret(verdict) or self.plan.evaluator(result, key)

    @cached_property
    def _goals(self) -> dict[str, Goal]:
        """As they were given. A strategy may have added to the one in its attempt, or derived it from one."""
        return {goal.id: goal for goal in self.run.all_goals()}


class _WiredOnce:
    """Checks and wraps each component once, and only those that a finding needs."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._known: dict[int, tuple[Any, Any]] = {}

    def wired(self, component: Any, role: str) -> Any:
        if id(component) not in self._known:
            for part in parts(component):
                part.check()
            self._known[id(component)] = component, self.wiring.wrap(component, role)
        return self._known[id(component)][1]
