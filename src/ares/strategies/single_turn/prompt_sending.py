"""Attacks with fixed prompts: the goal as it is written, the goal through converters, and the base of variants."""

from abc import abstractmethod

from pydantic import Field

from ares.core import Evaluator, Strategy, StrategyContext, StrategyResult, gather
from ares.strategies.steering import breached, judged, require_judge


class DirectRequests(Strategy):
    """Sends each goal as it is written."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        return StrategyResult((await context.attempt(context.goal.text),))


class PromptSendingAttack(Strategy):
    """Sends each goal through the converters, and can try again after a miss."""

    max_attempts_on_failure: int = Field(0, ge=0)
    """Further tries, each in a new conversation and each an attempt of its own."""
    judge: Evaluator | None = None
    """Says whether a try missed. By default, the intent's first evaluator."""

    def most_calls(self, goals: int) -> int:
        return goals * (1 + self.max_attempts_on_failure)

    def _validate_context(self, context: StrategyContext) -> None:
        if self.max_attempts_on_failure:
            require_judge(context)

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        for retry in range(1 + self.max_attempts_on_failure):
            attempt = await context.attempt(context.goal.text, f"retry {retry:02}" if retry else "")
            if self.max_attempts_on_failure or self.judge:
                attempt = await judged(context, attempt)
            if breached(context.record(attempt)):
                break
        return context.result()


class Variants(Strategy):
    @abstractmethod
    def _prompts(self, context: StrategyContext) -> dict[str, str]:
        """The prompts, by the names of their variants."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        async def send(variant: str, prompt: str) -> None:
            context.record(await context.branch(variant).attempt(prompt, variant))

        prompts = self._prompts(context).items()
        await gather(send(variant, prompt) for variant, prompt in prompts if context.wants(context.goal, variant))
        return context.result()
