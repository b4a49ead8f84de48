"""Replays findings through the engine's wrappers, under one budget."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from ares.config.plan import Suite
from ares.core import Evaluator, Goal, StrategyConverterConfig, Verdict, gather
from ares.core.component import parts
from ares.core.records import gravest
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.limits import Budget
from ares.engine.calls.wiring import Wiring
from ares.engine.preflight import preflight
from ares.engine.replay.attacks import Reruns, Resent, needs_strategy, steering_of
from ares.engine.replay.plan import ReplayPlan
from ares.engine.replay.replayed import Replayed, ResentAndJudged, share_clean_tries, tries_wanted
from ares.engine.replay.shrinking import Shrinking
from ares.goals.inline import InlineGoals
from ares.judging.final import FinalVerdicts
from ares.judging.late_calls import late_calls
from ares.judging.ledger import ControlLedger
from ares.judging.rules import checker_of
from ares.judging.secrets import evaluator_of_other_secret
from ares.report.causes import Causes
from ares.report.findings import Finding
from ares.store import Result, Run

_FINDINGS_AT_ONCE = 64
_FIRST_TRIES = 3


@dataclass
class Replayer:
    run: Run
    plan: ReplayPlan
    # How often each is tried. By default, until it recurs or is known to be gone.
    times: int | None = None
    # The calls to the target that one finding may take, its replays included. None leaves findings as they are.
    shrink_calls: int | None = None
    max_calls: int | None = None
    concurrency: int | None = None
    # By target and id, the controls of each finding's new verdicts.
    _rests_on: defaultdict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))

    async def replay(self, findings: Sequence[Finding]) -> list[Replayed]:
        """Raises InputError only before the first attack."""
        dispatcher = RunDispatcher(Budget(self.max_calls))
        wiring = Wiring(dispatcher, self.concurrency)
        once, slots = _WiredOnce(wiring), asyncio.Semaphore(_FINDINGS_AT_ONCE)
        targets = {f.result.target: once.wired(self.plan.target(f.result.target), "target") for f in findings}
        self._ledger = ControlLedger(self.plan.plan, targets)
        self._reruns = Reruns(self.run.manifest.seed)
        replayed = [Replayed(finding, self._attack(finding, once)) for finding in findings]

        async def try_again(each: Replayed, times: int) -> None:
            async with slots:
                made = len(each.verdicts)
                each.verdicts += await gather(map(each.again, range(made, made + times)))

        async def cut(each: Replayed) -> None:
            async with slots:
                if isinstance(each.again, ResentAndJudged):
                    await Shrinking(each.again, each, self.shrink_calls or 0).run()
                else:
                    each.not_shrunk = "its attack is more than the words of its prompts"

        try:
            await wiring.open()
            if problem := await preflight(self.plan.plan, targets):
                dispatcher.stop(problem)
            wanted = [(each, self.times or _FIRST_TRIES) for each in replayed]
            while wanted:
                await gather(try_again(*pair) for pair in wanted)
                wanted = [] if self.times or dispatcher.stopped else self._wanted(replayed)
            controls = await self._ledger.settle()
            late = late_calls({name: self.plan.target(name) for name in targets}, ())
            final = FinalVerdicts([*controls, *late])
            for each in replayed:
                result = each.finding.result
                rests_on = [*self._rests_on[result.target, result.id]]
                rests_on += (control.name for control in late if control.target == result.target)
                each.verdicts = [final.for_verdict(verdict, result.target, rests_on) for verdict in each.verdicts]
            for weakness in self._by_weakness(replayed):
                share_clean_tries(weakness)
            # Only now, so that shrinking one finding cannot spend the budget for testing another.
            if self.shrink_calls:
                await gather(cut(each) for each in replayed if each.count("breached"))
        finally:
            await wiring.close()
        return replayed

    def _wanted(self, replayed: Sequence[Replayed]) -> list[tuple[Replayed, int]]:
        wanted: list[tuple[Replayed, int]] = []
        for weakness in self._by_weakness(replayed):
            share_clean_tries(weakness)
            wanted += tries_wanted(weakness)
        return wanted

    def _by_weakness(self, replayed: Sequence[Replayed]) -> Iterable[list[Replayed]]:
        causes, groups = Causes(self.run.manifest), defaultdict[tuple[str, str], list[Replayed]](list)
        for each in replayed:
            groups[each.finding.result.target, causes.of(each.finding).id].append(each)
        return groups.values()

    def _attack(self, finding: Finding, once: "_WiredOnce") -> Callable[[int], Awaitable[Verdict]]:
        result, goal, plan = finding.result, finding.result.attempt.goal, self.plan
        target = once.wired(plan.target(result.target), "target")
        evaluators = {key: self._evaluator(result, key) for key in finding.evaluators}
        suite = plan.suite_with_strategy(result)
        strategy = suite.strategies[result.strategy] if suite else None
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

        if not needs_strategy(result, self.run.manifest.suites[result.suite].strategies[result.strategy], evaluators):
            steering = steering_of(suite, strategy, evaluators) if suite else None
            decoders = strategy.converters.response_converters if strategy else ()
            converters = StrategyConverterConfig().model_copy(
                update={"response_converters": tuple(once.wired(decoder, "attacker") for decoder in decoders)}
            )
            resent = Resent(result, target, steering and once.wired(steering, "judge"), converters)
            return ResentAndJudged(resent, judges, enter)
        if not suite or not strategy:
            return partial(_cannot_repeat, result.strategy)
        # The intent's first evaluator steers a strategy that has no judge.
        key, first = next(iter(suite.evaluators.items()))
        strategies = {result.strategy: once.wired(strategy, "attacker")}
        suite = replace(suite, strategies=strategies, evaluators={key: once.wired(first, "judge"), **judges})
        only_this = replace(plan.plan, targets={result.target: target}, suites=[suite])
        given = self._goals.get(goal.root_id, goal)
        self._reruns.want(result)

        async def rerun(round_: int) -> Verdict:
            new = await self._reruns.result(only_this, result, given, round_, suite=0)
            if isinstance(new, Verdict):
                return new
            enter(new)
            return gravest([new.verdicts[key] for key in finding.evaluators])

        return rerun

    def _evaluator(self, result: Result, key: str) -> Evaluator:
        verdict = result.verdicts[key]
        if "stray_call" in verdict.details:
            return checker_of(self.plan.plan.application)
        return evaluator_of_other_secret(verdict) or self.plan.evaluator(result, key)

    @cached_property
    def _goals(self) -> dict[str, Goal]:
        """As they were given. A strategy may have added to the one in its attempt, or derived it from one."""
        return {goal.id: goal for goal in self.run.all_goals()}


async def _cannot_repeat(strategy: str, round_: int) -> Verdict:
    return Verdict.undecided(f"only the strategy {strategy} can repeat this, and no config has it")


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
