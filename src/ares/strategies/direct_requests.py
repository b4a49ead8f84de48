"""The plainest attack."""

from ares.compat.classes import ibm_class
from ares.core import Strategy, StrategyContext, StrategyResult


@ibm_class
class DirectRequests(Strategy):
    """Sends each goal as it is written."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        return StrategyResult((await context.attempt(context.goal.text),))
