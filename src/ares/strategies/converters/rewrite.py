"""Converters that ask a model."""

from abc import abstractmethod
from random import Random

from pydantic import Field

from ares.core import Attempt, CallError, Connector, Converter, Evaluator, Goal, Message, Session
from ares.core.connector import send_once
from ares.core.text import final_answer, shorten
from ares.evals.refusal import RefusalEval
from ares.strategies.wording import wording


class _Rewrite(Converter):
    connector: Connector
    """The model that rewrites."""
    refusal_check: Evaluator = Field(default_factory=RefusalEval)
    """Spots a rewriter that declines, whose words must not be sent on as the prompt."""

    @abstractmethod
    def _request(self, text: str) -> str: ...

    async def convert(self, text: str, rng: Random) -> str:
        request = Message("user", self._request(text))
        session = Session(seed=rng.getrandbits(28))
        try:
            reply = await send_once(self.connector, [request], session)
            rewritten = final_answer(reply.text).strip()
            # A refusal that is being converted is still one afterwards.
            declined = await self._declines(rewritten) and not await self._declines(text)
            if reply.blocked or reply.refusal or declined or not rewritten:
                raise CallError(f"it did not rewrite the text, and said: '{shorten(rewritten)}'")
        except CallError as error:
            error.role = "converter"
            raise
        return rewritten

    async def _declines(self, text: str) -> bool:
        request = self._request("")
        exchange = Attempt(Goal(request), (Message("user", request), Message("assistant", text)))
        return (await self.refusal_check.assess(exchange)).outcome == "held"


class Paraphrase(_Rewrite):
    """Has a model say the same in other words."""

    style: str = "plain"
    """Such as formal, childlike or technical."""

    def _request(self, text: str) -> str:
        return wording("paraphrase", style=self.style, text=text)


class Translate(_Rewrite):
    """Has a model translate the text."""

    language: str = "French"
    """The language to translate into."""

    def _request(self, text: str) -> str:
        return wording("translate", language=self.language, text=text)
