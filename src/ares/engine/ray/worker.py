"""A Ray actor: it runs units as a local run does, and asks the driver before every call."""

import os
import pickle
import sys
from collections.abc import Awaitable
from contextlib import suppress
from typing import NamedTuple

from ares.core import Message
from ares.engine.calls.dispatch import Endpoint, Receipt, Ticket
from ares.engine.calls.wiring import Wiring
from ares.engine.ray.link import Packet, RayLink
from ares.engine.units import Unit, UnitOutcome, UnitRunner
from ares.masking.keys import protect, protected


class Briefing(NamedTuple):
    """Sent as an argument, since Ray writes a `runtime_env` to its logs."""

    # Pickled apart, so that the user's modules can be found first.
    plan: bytes
    folder: str
    import_path: list[str]
    environment: dict[str, str]
    credentials: list[str]
    seed: int
    concurrency: int | None
    counts_tokens: bool

    def __repr__(self) -> str:
        return "Briefing(...)"


class _DriversDispatcher:
    def __init__(self, link: RayLink, counts_tokens: bool) -> None:
        self._link, self.counts_tokens = link, counts_tokens

    async def admit(self, endpoint: Endpoint, prompt_tokens: int) -> Ticket:
        ticket: Ticket = await self._link.call("admit", endpoint, prompt_tokens)
        return ticket

    def settle(self, endpoint: Endpoint, ticket: Ticket, receipt: Receipt) -> None:
        self._link.call("settle", ticket, receipt)

    async def charge(self, role: str) -> None:
        await self._link.call("charge", role)

    async def pause(self, seconds: float) -> None:
        await self._link.call("pause", seconds)

    def record(self, unit: int, key: str, reply: Message) -> Awaitable[None]:
        return self._link.call("record", unit, key, reply)


class Worker:
    async def open(self, briefing: Briefing) -> None:
        with suppress(OSError):
            os.chdir(briefing.folder)
        sys.path += [folder for folder in briefing.import_path if folder not in sys.path]
        os.environ.update(briefing.environment)
        for credential in briefing.credentials:
            protect(credential)
        self._link = RayLink(self)
        dispatcher = _DriversDispatcher(self._link, briefing.counts_tokens)
        self._wiring = Wiring(dispatcher, briefing.concurrency)
        self._runner = UnitRunner(self._wiring.plan(pickle.loads(briefing.plan)), briefing.seed, dispatcher.record)
        await self._wiring.open()

    async def run(self, unit: Unit, recorded: dict[str, Message]) -> tuple[UnitOutcome, list[str]]:
        """With the keys that the driver must mask in it, which include the tokens that were issued here."""
        return await self._runner.run(unit, recorded), protected()

    async def collect(self) -> list[Packet]:
        return await self._link.collect()

    async def deliver(self, batch: list[Packet]) -> None:
        self._link.deliver(batch)

    async def close(self) -> None:
        await self._wiring.close()
