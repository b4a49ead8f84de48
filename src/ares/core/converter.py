"""The role that rewrites a strategy's prompts, or the replies to them."""

from abc import abstractmethod
from random import Random

from ares.core.component import Component, Settings


class Converter(Component):
    @abstractmethod
    async def convert(self, text: str, rng: Random) -> str: ...


class StrategyConverterConfig(Settings):
    request_converters: tuple[Converter, ...] = ()
    """Applied in order to each prompt for the target."""
    response_converters: tuple[Converter, ...] = ()
    """Applied in order to each of the target's replies, before it is judged."""
