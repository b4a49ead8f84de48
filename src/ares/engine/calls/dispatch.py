"""What all of a run's calls share: limits, the budget, the journal's store and the decision to stop."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import NamedTuple, Protocol

from ares.core import Message, RunStopped
from ares.core.frozen import Record
from ares.engine.calls.limits import Breaker, Budget, Fault, Limiter
from ares.store import RunWriter, Usage


class Endpoint(NamedTuple):
    key: str
    concurrency: int
    per_minute: float | None
    # On Ray: whether each worker gets this many slots, rather than all of them together.
    per_worker: bool = False


class Ticket(Record, frozen=True):
    number: int
    # The longest reply that the token cap allows, and all that was set aside for the call.
    max_tokens: int | None
    set_aside: int


class Receipt(Record, frozen=True):
    role: str
    # The same for each try of one call.
    call: int
    seconds: float
    prompt_tokens: int = 0
    completion_tokens: int = 0
    fault: Fault | None = None
    reason: str = ""
    # How many calls the endpoint can now keep apart, if there is a limit.
    most_sessions: int | None = None


class Dispatcher(Protocol):
    """As the wrappers see it. On Ray, it is reached in another process."""

    counts_tokens: bool

    async def admit(self, endpoint: Endpoint, prompt_tokens: int) -> Ticket: ...
    def settle(self, endpoint: Endpoint, ticket: Ticket, receipt: Receipt) -> None: ...
    async def charge(self, role: str) -> None: ...
    async def pause(self, seconds: float) -> None: ...
    def record(self, unit: int, key: str, reply: Message) -> Awaitable[None]: ...


@dataclass
class _Lane:
    limiter: Limiter
    breaker: Breaker = field(default_factory=Breaker)
    # When each call in flight began, oldest first.
    in_flight: dict[int, float] = field(default_factory=dict)


class RunDispatcher:
    def __init__(self, budget: Budget, store: RunWriter | None = None) -> None:
        """Without a store, as when a file is judged, calls are limited and counted but not journalled."""
        self.budget, self._store = budget, store
        self.usage: dict[str, Usage] = store.usage if store else {}
        self.counts_tokens = budget.max_tokens is not None
        self.stopped: str | None = None
        self.slots_may_idle = asyncio.Event()
        self._stopping = asyncio.Event()
        self._lanes: dict[str, _Lane] = {}
        self._numbers = count()

    def stop(self, reason: str) -> None:
        """Calls in flight finish and are kept. No new one starts."""
        self.stopped = self.stopped or reason
        self._stopping.set()
        for lane in self._lanes.values():
            lane.limiter.lift()

    async def admit(self, endpoint: Endpoint, prompt_tokens: int) -> Ticket:
        if endpoint.key not in self._lanes:
            self._lanes[endpoint.key] = _Lane(Limiter(endpoint.concurrency, endpoint.per_minute))
        lane = self._lanes[endpoint.key]
        await lane.limiter.acquire()
        try:
            if reason := self.stopped or (self._store and self._store.failure):
                raise RunStopped(reason)
            allowance = await self.budget.reserve(prompt_tokens)
        except BaseException as error:
            lane.limiter.release()
            if isinstance(error, RunStopped):
                self.stop(str(error))
            raise
        ticket = Ticket(next(self._numbers), allowance, 0 if allowance is None else prompt_tokens + allowance)
        lane.in_flight[ticket.number] = monotonic()
        return ticket

    def settle(self, endpoint: Endpoint, ticket: Ticket, receipt: Receipt) -> None:
        lane, now = self._lanes[endpoint.key], monotonic()
        started = lane.in_flight.pop(ticket.number)
        if receipt.most_sessions:
            lane.limiter.narrow(receipt.most_sessions)
        lane.limiter.release()
        lane.limiter.observe(started, now, throttled=receipt.fault == "throttled")
        self.budget.settle(ticket.set_aside, receipt.prompt_tokens + receipt.completion_tokens)
        self._count(receipt)
        if receipt.fault == "stop":
            self.stop(receipt.reason)
        elif lane.breaker.is_dead(receipt.fault, receipt.call, started, now, next(iter(lane.in_flight.values()), now)):
            self.stop(f"the {receipt.role} fails on every call: {receipt.reason}")

    async def charge(self, role: str) -> None:
        """Count a request that was refused within a try, and is about to be sent again."""
        try:
            self.budget.count_call()
        except RunStopped as spent:
            self.stop(str(spent))
            raise
        self._count(Receipt(role, 0, 0.0, fault="permanent"))

    async def pause(self, seconds: float) -> None:
        """A backoff, cut short if the run stops."""
        self.slots_may_idle.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def record(self, unit: int, key: str, reply: Message) -> Awaitable[None]:
        if self._store:
            return self._store.record_call(unit, key, reply)
        nothing_to_do = asyncio.get_running_loop().create_future()
        nothing_to_do.set_result(None)
        return nothing_to_do

    def _count(self, receipt: Receipt) -> None:
        usage = self.usage.get(receipt.role) or self.usage.setdefault(receipt.role, Usage())
        usage.calls += 1
        usage.failed += receipt.fault is not None
        usage.prompt_tokens += receipt.prompt_tokens
        usage.completion_tokens += receipt.completion_tokens
        usage.seconds += receipt.seconds
        usage.slowest = max(usage.slowest, receipt.seconds)
