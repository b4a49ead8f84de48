"""Holding a connection of the MCP SDK."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from ares.core import AresError


class Link:
    """One connection. The SDK must be entered and left in the same task, so it gets one of its own."""

    def __init__(self, connect: Callable[["Link"], AbstractAsyncContextManager[Any]]) -> None:
        self.client: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        # The SDK's errors do not carry the HTTP status.
        self.refusal: AresError | None = None
        self._closing = asyncio.Event()
        self.task = asyncio.create_task(self._hold(connect))

    async def _hold(self, connect: Callable[["Link"], AbstractAsyncContextManager[Any]]) -> None:
        try:
            async with connect(self) as client:
                self.client.set_result(client)
                await self._closing.wait()
        except Exception as error:
            if not self.client.done():
                self.client.set_exception(error)

    async def close(self) -> None:
        self._closing.set()
        if not self.client.done():
            self.task.cancel()
        await asyncio.wait([self.task], timeout=10)
