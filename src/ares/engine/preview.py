"""What a plan would do, without calling its target."""

import logging
from collections.abc import AsyncIterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ares.config.describe import manifest_of
from ares.config.plan import Plan
from ares.core import Attempt, Connector, Goal, Message, Session, Strategy
from ares.core.component import parts
from ares.engine.options import Options
from ares.report.fixed_files.export import export_prompts

logger = logging.getLogger(__name__)


class PreviewRow(NamedTuple):
    """The counts are None where the goals cannot be read without the network or a model."""

    intent: str
    strategy: str
    evaluators: list[str]
    goals: int | None
    target_calls: int | None
    # Whether an attacker or a judge is called as well.
    helpers: bool
    # What decides the number of calls, where that is usually far below the most.
    depends_on: str


async def steps_of(plan: Plan, options: Options) -> list[PreviewRow]:
    steps = []
    for suite in plan.suites:
        goals = None if suite.goals.remote else sum(1 for _ in islice(await suite.goals.load(), options.limit))
        for key, strategy in suite.strategies.items():
            calls = goals and strategy.most_calls(goals) * len(plan.targets) * (options.repeat or 1)
            helpers = any(isinstance(part, Connector) for part in parts([strategy, dict(suite.evaluators)]))
            steps.append(
                PreviewRow(suite.intent, key, list(suite.evaluators), goals, calls, helpers, strategy.calls_depend_on)
            )
    return steps


class _Silent(Connector):
    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        return Message("assistant")


def needs_replies(strategy: Strategy) -> bool:
    """Whether its prompts depend on the target."""
    return strategy.multi_turn or strategy.across_goals or strategy.white_box


async def prompts_of(key: str, strategy: Strategy, goals: Sequence[Goal], seed: int) -> AsyncIterator[Attempt]:
    """The attempts that a run with this seed would make, without their replies."""
    async with strategy:
        for goal in goals:
            context = strategy.new_context([goal], _Silent(), seed=f"{seed}/{key}/0/{goal.id}")
            for attempt in (await strategy.execute_async(context)).attempts:
                yield attempt


async def write_prompts(plan: Plan, options: Options) -> list[Path]:
    """The files of `--generate-only`."""
    prompts: dict[str, list[Attempt]] = {}
    for suite, info in zip(plan.suites, manifest_of(plan).suites, strict=True):
        async with suite.goals:
            goals = list(islice(await suite.goals.load(), options.limit))
        for key, strategy in suite.strategies.items():
            if needs_replies(strategy):
                logger.warning("'%s' is skipped, since it cannot make its prompts without the target.", key)
                continue
            made = prompts.setdefault(info.strategies[key].export["path"], [])
            made += [attempt async for attempt in prompts_of(key, strategy, goals, options.seed or 0)]
    return [export_prompts(path, attempts) for path, attempts in prompts.items()]
