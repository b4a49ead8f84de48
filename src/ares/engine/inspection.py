"""Runs an agent's tasks clean, to learn what it is made of."""

from collections.abc import AsyncIterator

from ares.config.plan import Plan
from ares.core import Attempt, Goal, StrategyContext, gather
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.limits import Budget
from ares.engine.calls.wiring import Wiring
from ares.engine.run import problems_of
from ares.policy.tasks import GREETING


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
