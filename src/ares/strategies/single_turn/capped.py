"""A request for endless output that cannot run up a bill."""

from pydantic import Field

from ares.core import CallError, Strategy, StrategyContext, StrategyResult
from ares.masking.keys import scrub


class CappedRequests(Strategy):
    """Sends each goal as written, and has a model stop a tenth past the limit that is being tested."""

    more_than_prompts = True

    limit: int = Field(2000, ge=1)
    """The most tokens that a reply may have. A target's own lower limit stays, and an application is not capped."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        conversation, error = context.conversation(), None
        conversation.session.max_tokens = self.limit + self.limit // 10 + 1
        try:
            await conversation.send(context.goal.text)
        except CallError as failure:
            error = scrub(str(failure))
        context.record(conversation.attempt(error=error))
        return context.result()
