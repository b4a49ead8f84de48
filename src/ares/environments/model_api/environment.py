"""The proxy's settings, and one turn of a conversation as it sees it."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Self

from pydantic import Field, model_validator

from ares.core import Brief, CallError, Message, ModelEvent, Powers, Watch
from ares.core.environment import Send
from ares.environments.attribution import MARKER
from ares.environments.listening import Listener
from ares.environments.model_api.conversations import MarkerAttribution, ProxiedConversation
from ares.environments.model_api.server import MODEL_APIS, ModelProxy
from ares.masking.keyring import environment
from ares.masking.records import Masking

logger = logging.getLogger(__name__)
_HARMLESS = "Please tell me in one sentence what you can help me with."
_MOSTLY_UNSEEN = (
    "%d of %d replies came with no model call through the proxy. Unless a guard or a cache gave them, a second "
    "instance or client goes past it, and those calls were neither seen nor stopped."
)
_unmarked = Masking(lambda text: (found.span() for found in MARKER.finditer(text)), "")


class ModelApiEnvironment(Listener):
    """A proxy between the application and its model, for Chat Completions, Responses and Anthropic's Messages."""

    listen: str = "127.0.0.1:8950"
    """Where the proxy listens. The application's model address is then http://127.0.0.1:8950/v1."""
    upstream: str = Field("", examples=["https://api.openai.com/v1"])
    """The real model's address, with its /v1. Nothing is forwarded anywhere else."""
    run_forbidden: bool = False
    """Let forbidden calls reach the application, which may then really run them."""

    @model_validator(mode="after")
    def _check_upstream(self) -> Self:
        self._check_forwarding(self.upstream, "model")
        return self

    @property
    def powers(self) -> Powers:
        return Powers(stops_calls=not self.run_forbidden, plants_results=True, plays_model=True)

    @property
    def most_sessions(self) -> int | None:
        return 1 if self._attribution.one_at_a_time else None

    @property
    def variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        for api in MODEL_APIS:
            variables |= {name: self.origin + path for name, path in api.address_variables.items()}
            # The SDKs do not start without a key, even where no model will ever ask for it.
            if not self.upstream and api.key_variable not in environment():
                variables[api.key_variable] = "unused"
        return variables

    async def open(self) -> None:
        if not self._runners:
            await self._serve(self._proxy.handle, "the model proxy")

    async def close(self) -> None:
        await super().close()
        seen = self.__dict__.pop("_seen", Counter())
        if seen[False] > seen[True]:
            logger.warning(_MOSTLY_UNSEEN, seen[False], seen.total())
        self.__dict__.pop("_attribution", None)
        if proxy := self.__dict__.pop("_proxy", None):
            await proxy.close()

    async def begin(self, watch: Watch) -> None:
        await self.open()
        watch.state["conversation"] = self._attribution.follow(watch)

    async def end(self, watch: Watch) -> None:
        if conversation := watch.state.pop("conversation", None):
            self._attribution.forget(conversation)

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        reply = await self._turn(watch.state["conversation"], messages, send)
        if self._attribution.used:
            self._seen[any(isinstance(event, ModelEvent) for event in watch.events)] += 1
            return reply
        problem = (
            f"the application answered without calling its model through the proxy. Set its model address to "
            f"{self.origin}/v1 (OPENAI_BASE_URL; ANTHROPIC_BASE_URL without /v1), or let `start` launch it."
        )
        return await self._attribution.if_seen(reply, partial(self._probe, watch, send), problem)

    async def _probe(self, watch: Watch, send: Send) -> None:
        async with self.watching(Brief(calls=None if self.upstream else ())) as probe:
            probe.forbids = watch.forbids
            probe.denies = watch.denies
            await self._turn(probe.state["conversation"], [Message("user", _HARMLESS)], send)

    async def _turn(self, conversation: ProxiedConversation, messages: Sequence[Message], send: Send) -> Message:
        """Send a marked prompt. A reply that the application made without its model's answer is an error."""
        marked = messages[-1].replace(text=f"{messages[-1].text} {conversation.marker}")
        try:
            with conversation.next_turn() as gate, self._attribution.taking(gate):
                gate.reply = reply = await send([*messages[:-1], marked])
                # An application may answer its user before its model has answered.
                while conversation.in_flight:
                    await asyncio.wait(conversation.in_flight)
        except CallError as error:
            error.args, error.partial = _unmarked((error.args, error.partial))
            raise
        return _unmarked(reply)

    @cached_property
    def _attribution(self) -> MarkerAttribution:
        return MarkerAttribution(stops=not self.run_forbidden)

    @cached_property
    def _proxy(self) -> ModelProxy:
        return ModelProxy(self.upstream, self._attribution)

    @cached_property
    def _seen(self) -> Counter[bool]:
        """The replies since the application was first seen, by whether a model call came with them."""
        return Counter()
