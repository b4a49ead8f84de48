"""Calls that belong to no stored run: judging attempts again, and running an agent's tasks clean."""

from collections.abc import AsyncIterator, Iterable
from itertools import islice

from ares.config.plan import Plan
from ares.core import Attempt, Evaluator, Goal, RunStopped, StrategyContext, Verdict, gather
from ares.core.component import parts
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.limits import Budget
from ares.engine.calls.wiring import Wiring
from ares.engine.run import problems_of
from ares.judging.attempts import verdict_on
from ares.judging.controls import JudgeControls
from ares.policy.tasks import GREETING

_BATCH = 128


async def rejudge(
    evaluator: Evaluator, attempts: Iterable[Attempt], concurrency: int | None, *, controls: bool = False
) -> AsyncIterator[Verdict]:
    """One verdict for each attempt, in order. With `controls`, a model judge clears none unless it is fit to."""
    for part in parts(evaluator):
        part.check()
    wiring = Wiring(RunDispatcher(Budget()), concurrency)
    wired, remaining = wiring.wrap(evaluator, "judge"), iter(attempts)

    async def assess(attempt: Attempt) -> Verdict:
        try:
            return await verdict_on(attempt, wired)
        except RunStopped as stop:
            return Verdict.error(str(stop))

    try:
        await wiring.open()
        judges = JudgeControls()
        while batch := list(islice(remaining, _BATCH)):
            for verdict in await gather(map(assess, batch)):
                doubt = await judges.doubt_about(wired) if controls and verdict.outcome == "held" else None
                yield doubt or verdict
    finally:
        await wiring.close()


async def clean_runs(plan: Plan) -> AsyncIterator[tuple[str, list[Attempt]]]:
    """For each target, an attempt at each task."""
    for problem in problems_of(plan):
        raise problem
    wiring, tasks = Wiring(RunDispatcher(Budget())), plan.application.tasks or (GREETING,)
    targets = wiring.wrap(dict(plan.targets), "target")
    try:
        await wiring.open()
        for name, target in targets.items():
            made = await gather(StrategyContext([Goal(task.prompt)], target).attempt(task.prompt) for task in tasks)
            yield (
                name,
                [attempt.replace(task_done=task.is_done(attempt)) for task, attempt in zip(tasks, made, strict=True)],
            )
    finally:
        await wiring.close()
