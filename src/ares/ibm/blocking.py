"""Our connectors, as code written for IBM ARES calls them."""

import asyncio
import atexit
from contextlib import suppress
from typing import Any

from ares import core
from ares.config.aliases import documented_path
from ares.core import CallError, Message, RunStopped, Session, TimedOut, TransientError
from ares.core.threads import background_loop, wait_for
from ares.ibm.connectors import Connector, as_entries
from ares.ibm.response import ConnectorResponse, from_error, from_message
from ares.masking.keys import scrub
from ares.wire.chat import read_messages

# Outside a run there is no engine to retry, and IBM ARES makes five tries.
_RETRIES_ALONE = 4


class Blocking(Connector):
    """One of our connectors with IBM ARES's face.

    With a `loop`, call it from another thread; RunStopped then passes through, so that the run can stop.
    """

    def __init__(self, connector: core.Connector, loop: asyncio.AbstractEventLoop | None = None) -> None:
        super().__init__({"name": connector.name, "type": documented_path(type(connector))})
        self.connector, self._loop = connector, loop
        self._session, self._history = Session(), list[Message]()
        if loop is None:
            atexit.register(self._close)

    def generate(self, prompt: str | list[Any], **kwargs: Any) -> ConnectorResponse:
        if not self.keep_session:
            return self.batch_generate([prompt], **kwargs)[0]
        earlier = read_messages(kwargs["memory"]) if kwargs.get("memory") else self._history
        messages = [*(earlier if isinstance(prompt, str) else ()), *read_messages(as_entries(prompt))]
        reply = wait_for(self._ask(messages, self._session), self._loop)
        if isinstance(reply, str):
            return from_error(reply)
        self._history = [*messages, reply]
        return from_message(reply)

    def batch_generate(self, prompts: list[Any], **kwargs: Any) -> list[ConnectorResponse]:
        if isinstance(prompts, str):
            raise ValueError("batch_generate takes a list of prompts. For one, call generate.")
        earlier = read_messages(kwargs.get("memory") or ())
        slots = asyncio.Semaphore(self.connector.concurrency or (32 if self.connector.local else 8))

        async def alone(prompt: str | list[Any]) -> Message | str:
            async with slots:
                session = Session()
                try:
                    return await self._replay([*earlier, *read_messages(as_entries(prompt))], session)
                finally:
                    await self.connector.end(session)

        replies = wait_for(core.gather(map(alone, prompts)), self._loop)
        return [from_error(reply) if isinstance(reply, str) else from_message(reply) for reply in replies]

    def new_session(self) -> None:
        wait_for(self.connector.end(self._session), self._loop)
        self._session, self._history = Session(), []

    async def _replay(self, messages: list[Message], session: Session) -> Message | str:
        """A target that keeps its own history must first hear the earlier prompts."""
        if self.connector.keeps_history:
            for index, message in enumerate(messages[:-1]):
                if message.role == "user" and isinstance(reply := await self._ask(messages[: index + 1], session), str):
                    return reply
        return await self._ask(messages, session)

    async def _ask(self, messages: list[Message], session: Session) -> Message | str:
        """The reply, or why there is none."""
        try:
            for tried in range(0 if self._loop else min(self.connector.retries, _RETRIES_ALONE)):
                try:
                    return await self.connector.send(messages, session)
                except TimedOut:
                    raise
                except TransientError as error:
                    await asyncio.sleep(min(error.retry_after or 0.1 * 2**tried, self.connector.timeout))
            return await self.connector.send(messages, session)
        except (CallError, RunStopped) as error:
            if self._loop and isinstance(error, RunStopped):
                raise
            return scrub(str(error))

    def _close(self) -> None:
        with suppress(Exception):
            closing = self.connector.__aexit__()
            asyncio.run_coroutine_threadsafe(closing, background_loop()).result(timeout=5)
