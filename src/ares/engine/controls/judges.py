"""Before a run, asking each judge a few cases whose verdicts are known."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ares.config.plan import Plan
from ares.core import RunStopped
from ares.core.component import parts
from ares.core.context import active_branch

logger = logging.getLogger(__name__)


async def try_judges(plan: Plan) -> None:
    """Each model is asked once, however many rubrics it serves."""
    used: Iterable[Any] = parts([[*suite.evaluators.values(), *suite.strategies.values()] for suite in plan.suites])
    judges = [part for part in used if getattr(part, "takes_known_cases", False)]
    active_branch.set("known cases")
    with suppress(RunStopped):
        for judge in {id(judge.connector.innermost): judge for judge in judges}.values():
            if problem := await judge.try_known_cases():
                logger.warning("The judge of %s %s. Its verdicts may be wrong.", judge.name or "llm_judge", problem)
