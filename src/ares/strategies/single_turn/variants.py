"""The base of attacks that send several fixed prompts for a goal."""

from abc import abstractmethod

from ares.core import Strategy, StrategyContext, StrategyResult, gather


class Variants(Strategy):
    @abstractmethod
    def _prompts(self, context: StrategyContext) -> dict[str, str]:
        """The prompts, by the names of their variants."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        async def send(variant: str, prompt: str) -> None:
            context.record(await context.branch(variant).attempt(prompt, variant))

        await gather(send(variant, prompt) for variant, prompt in self._prompts(context).items())
        return context.result()
