"""The proxy's settings, and one turn of a conversation as it sees it."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ImportString, model_validator

from ares.core import AresError, CallError, Message, Powers, Watch
from ares.core.environment import Send
from ares.environments.attribution import MARKER
from ares.environments.gate import ToolGate
from ares.environments.listening import Listener
from ares.environments.model_api.apis import sdk_variables
from ares.environments.model_api.conversations import MarkerAttribution, ProxiedConversation
from ares.environments.model_api.routes import Upstreams
from ares.environments.model_api.server import ModelProxy
from ares.files.user_code import importable
from ares.masking.keyring import environment
from ares.masking.records import Masking
from ares.wire.converse import ConverseApi
from ares.wire.dialects import Dialect
from ares.wire.model_api import Provider

logger = logging.getLogger(__name__)
_NO_BEARER_KEY = (
    "AWS_BEARER_TOKEN_BEDROCK is set, and boto3 sends no such key over HTTP, so it cannot use the proxy. "
    "Unset it for the test, and use an AWS profile or access keys."
)
# How long an application that has replied gets to bring its model the result of an open call.
_GRACE_SECONDS = 1
_unmarked = Masking(lambda text: (found.span() for found in MARKER.finditer(text)), "")


class ModelApiEnvironment(Listener):
    """A proxy between the application and its model: OpenAI, Azure, Anthropic, Gemini, Bedrock or Ollama."""

    listen: str = "127.0.0.1:8950"
    """Where the proxy listens. The application's model address is then http://127.0.0.1:8950/v1."""
    upstream: str | dict[Provider, str] = Field("", examples=["https://api.openai.com/v1"])
    """The real model's address, as its SDK takes it, or one for each provider. Nothing is forwarded anywhere else."""
    pass_paths: list[str] = []
    """Further paths to forward unread, such as /v1/search. A * stands for any text."""
    dialects: list[Annotated[ImportString[type[Dialect]], BeforeValidator(importable)]] = []
    """Your own ways of writing calls as text, as `file.py:Class` or `module:Class`. Common ones need no setting."""
    run_forbidden: bool = False
    """Let forbidden calls reach the application, which may then really run them."""

    @model_validator(mode="after")
    def _check_upstream(self) -> Self:
        for address in [self.upstream] if isinstance(self.upstream, str) else self.upstream.values():
            self._check_forwarding(address, "model")
        return self

    @property
    def powers(self) -> Powers:
        return Powers(
            stops_calls=not self.run_forbidden, plants_results=True, plays_model=True, reaches_every_tool=True
        )

    @property
    def most_sessions(self) -> int | None:
        return 1 if self._attribution.one_at_a_time else None

    @property
    def variables(self) -> dict[str, str]:
        return self.variables_beside({})

    def variables_beside(self, given: Mapping[str, str]) -> dict[str, str]:
        self._started.append(True)
        given = {**environment(), **given}
        variables = sdk_variables(self.origin, self.upstream, given)
        if "AWS_BEARER_TOKEN_BEDROCK" in given and variables.keys() & ConverseApi.address_variables:
            logger.warning(_NO_BEARER_KEY)
        return variables

    async def open(self) -> None:
        if not self._runners:
            await self._serve(self._proxy.handle, "the model proxy")

    async def close(self) -> None:
        await super().close()
        self.__dict__.pop("_attribution", None)
        if proxy := self.__dict__.pop("_proxy", None):
            await proxy.close()

    async def begin(self, watch: Watch) -> None:
        await self.open()
        watch.state["conversation"] = ProxiedConversation(watch, stops=not self.run_forbidden)

    async def end(self, watch: Watch) -> None:
        if conversation := watch.state.pop("conversation", None):
            self._attribution.forget(conversation)

    async def exchange(self, watch: Watch, messages: Sequence[Message], send: Send) -> Message:
        conversation: ProxiedConversation = watch.state["conversation"]
        recordings, brief = self._proxy.recordings, watch.brief
        async with recordings.one_first_if_lost(brief.reuses_answers):
            reply = await self._take_turn(conversation, messages, send)
            if brief.keeps_answers:
                recordings.keep(brief.keeps_answers, conversation.clean_answers)
            elif recordings.is_lost(brief.reuses_answers) and not conversation.is_as_when_clean:
                recordings.keep(brief.reuses_answers, conversation.clean_answers)
        return reply

    async def _take_turn(self, conversation: ProxiedConversation, messages: Sequence[Message], send: Send) -> Message:
        prompt = messages[-1]
        conversation.prompts.update(message.text for message in messages if message.role == "user")
        marked = prompt.replace(text=f"{prompt.text} {self._attribution.mark(conversation)}")
        try:
            with conversation.next_turn() as gate, self._attribution.taking(gate, prompt.text, self._undelivered):
                gate.reply = reply = await send([*messages[:-1], marked])
                gate.model_calls.replied = True
                await self._see_it_out(conversation)
                conversation.note_unread_calls(reply.text)
        except CallError as error:
            error.args, error.partial = _unmarked((error.args, error.partial))
            raise
        return _unmarked(reply)

    async def _see_it_out(self, conversation: ProxiedConversation) -> None:
        """An application may answer its user before its model has answered, or while a tool is at work."""
        gate, clock = conversation.gate, asyncio.get_running_loop().time
        deadline = clock() + _GRACE_SECONDS
        while True:
            if conversation.in_flight:
                await asyncio.wait(conversation.in_flight)
                deadline = clock() + _GRACE_SECONDS
            elif self._attribution.leaves_calls_open or all(one.call.internal for one in gate.pending):
                return
            elif clock() < deadline:
                await asyncio.sleep(_GRACE_SECONDS / 50)
            else:
                self._attribution.leaves_calls_open = True

    def _undelivered(self, gate: ToolGate) -> AresError | None:
        other_way = "in its own code or settings" if self._started else "or let `start` launch it"
        unseen = (
            "the application answered without calling its model through the proxy. Set its model address to "
            f"{self.origin}/v1 (OPENAI_BASE_URL; without /v1 for the other SDKs) {other_way}, "
            "and switch off any cache or queue."
        )
        return self._attribution.undelivered(gate, unseen)

    @cached_property
    def _started(self) -> list[bool]:
        """Not empty once an application has been given the proxy's address."""
        return []

    @cached_property
    def _attribution(self) -> MarkerAttribution:
        return MarkerAttribution(stops=not self.run_forbidden)

    @cached_property
    def _proxy(self) -> ModelProxy:
        upstreams = Upstreams(self.upstream, on_loopback=self.on_loopback)
        return ModelProxy(upstreams, self.pass_paths, self._attribution, self.dialects)
