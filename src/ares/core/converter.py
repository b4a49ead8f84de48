"""The role that rewrites a strategy's prompts, or the replies to them."""

from abc import abstractmethod
from random import Random

from ares.core.component import Component, Settings
from ares.core.records import Message


class Converter(Component):
    @abstractmethod
    async def convert(self, text: str, rng: Random) -> str: ...

    async def convert_message(self, message: Message, rng: Random) -> Message:
        """For a converter that changes more than the text, as by moving it into an attachment."""
        return message.replace(text=await self.convert(message.text, rng))


class StrategyConverterConfig(Settings):
    request_converters: tuple[Converter, ...] = ()
    """Applied in order to each prompt for the target."""
    response_converters: tuple[Converter, ...] = ()
    """Applied in order to each of the target's replies, before it is judged."""
