"""Runs units on Ray. The driver keeps the store, the limits and the budget, so they hold across the cluster."""

import asyncio
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, cast

from ares.config.plan import Plan
from ares.core import InputError, Message
from ares.core.component import require
from ares.engine.calls.dispatch import Endpoint, Receipt, RunDispatcher, Ticket
from ares.engine.ray.link import RayLink
from ares.engine.ray.worker import Briefing, Worker
from ares.engine.units import Unit, UnitOutcome
from ares.masking.keyring import environment, keyring
from ares.masking.keys import protect, protected
from ares.store import RunWriter

logger = logging.getLogger(__name__)
# A unit that takes this many workers down with it is probably the cause.
_MOST_LOSSES = 3
_PLACEMENT_SECONDS = 120


class _WorkerLost(Exception):
    pass


class _Remote:
    """The driver's end of one worker."""

    def __init__(self, number: int, actor: Any, dispatcher: RunDispatcher) -> None:
        self.number, self.actor, self.dispatcher = number, actor, dispatcher
        self.link = RayLink(self)
        self.load = 0
        self._tickets: dict[Ticket, Endpoint] = {}
        self.charge, self.pause, self.record = dispatcher.charge, dispatcher.pause, dispatcher.record

    async def admit(self, endpoint: Endpoint, prompt_tokens: int) -> Ticket:
        if endpoint.per_worker:
            endpoint = endpoint._replace(key=f"{endpoint.key}@{self.number}")
        ticket = await self.dispatcher.admit(endpoint, prompt_tokens)
        self._tickets[ticket] = endpoint
        return ticket

    async def settle(self, ticket: Ticket, receipt: Receipt) -> None:
        # Calls are told apart by an address in memory, which is unique only within one worker.
        self.dispatcher.settle(
            self._tickets.pop(ticket), ticket, receipt.replace(call=hash((self.number, receipt.call)))
        )

    async def carry(self) -> None:
        """Moves the link's batches both ways, until the worker is lost."""

        async def outward() -> None:
            while True:
                await self.actor.deliver.remote(await self.link.collect())

        async def inward() -> None:
            while True:
                self.link.deliver(await self.actor.collect.remote())

        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(outward())
                tasks.create_task(inward())
        except ExceptionGroup:
            logger.debug("worker %d is lost", self.number, exc_info=True)
        self.link.break_off(_WorkerLost())
        for ticket, endpoint in self._tickets.items():  # what they cost is unknown, so they count in full
            self.dispatcher.settle(
                endpoint, ticket, Receipt("lost worker", 0, 0.0, ticket.set_aside, fault="permanent")
            )


class Cluster:
    def __init__(self, plan: Plan, dispatcher: RunDispatcher, store: RunWriter, stack: AsyncExitStack) -> None:
        self.plan, self.dispatcher, self.store, self._stack = plan, dispatcher, store, stack
        self.remotes: list[_Remote] = []
        self._numbers = count()
        self._keepers: list[asyncio.Task[None]] = []
        self._worked: set[int] = set()

    @property
    def workers(self) -> int:
        """How many have finished a unit."""
        return len(self._worked)

    async def open(self, address: str, seed: int, concurrency: int | None) -> None:
        self._stack.enter_context(ray_session(address))
        self._stack.push_async_callback(self._close)
        import ray

        keys, variables = protected(), environment()
        # A key's variable, with what belongs to it; not the whole environment, which describes this machine.
        wanted = {name for name, value in variables.items() if value.strip() in keys or name.startswith("WATSONX_")}
        self._briefing = Briefing(
            ray.cloudpickle.dumps(self.plan),
            str(Path.cwd()),
            sys.path,
            {name: variables[name] for name in wanted | keyring().variables.keys()},
            keys,
            seed,
            concurrency,
            self.dispatcher.counts_tokens,
        )
        each, total = self.plan.ray, ray.cluster_resources()
        fits = [total.get(name, 0) // need for name, need in (("CPU", each.cpus), ("GPU", each.gpus)) if need]
        room = int(min(fits, default=each.workers or total.get("CPU", 1)))
        if not 0 < (each.workers or room) <= room:
            raise InputError(
                f"the Ray cluster has room for {room} workers. Lower `workers`, `cpus` or `gpus` in `ray`."
            )
        started = await asyncio.gather(*(self._start() for _ in range(each.workers or room)))
        self._keepers = [asyncio.create_task(self._keep(remote)) for remote in started]

    async def run(self, unit: Unit, recorded: dict[str, Message]) -> UnitOutcome:
        for _ in range(_MOST_LOSSES):
            while not (alive := [remote for remote in self.remotes if not remote.link.broken]):
                if self.dispatcher.stopped:
                    return UnitOutcome(stopped=self.dispatcher.stopped)
                await self.dispatcher.pause(0.1)
            remote = min(alive, key=lambda candidate: candidate.load)
            remote.load += 1
            try:
                outcome, keys = await remote.link.call("run", unit, recorded)
            except _WorkerLost:
                self.store.commit()
                recorded = self.store.journal(unit.number)
                continue
            finally:
                remote.load -= 1
            self._worked.add(remote.number)
            for key in keys:
                protect(key)
            return cast("UnitOutcome", outcome)
        return UnitOutcome(stopped=f"{_MOST_LOSSES} workers were lost on one goal of '{unit.strategy}'")

    async def _start(self) -> _Remote:
        import ray

        each = self.plan.ray
        actor = ray.remote(num_cpus=each.cpus, num_gpus=each.gpus, scheduling_strategy="SPREAD")(Worker).remote()
        try:
            await asyncio.wait_for(actor.__ray_ready__.remote(), _PLACEMENT_SECONDS)
            await actor.open.remote(self._briefing)
        except TimeoutError:
            raise InputError("Ray has no free room for a worker. Lower `workers` in `ray`, or wait.") from None
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", error)).strip().rpartition("\n")[2]
            raise InputError(f"a worker cannot start: {cause} Each node needs the same packages and files.") from None
        self.remotes.append(_Remote(next(self._numbers), actor, self.dispatcher))
        return self.remotes[-1]

    async def _keep(self, remote: _Remote) -> None:
        """Replaces a worker each time it is lost."""
        while True:
            await remote.carry()
            self.remotes.remove(remote)
            logger.warning("Worker %d was lost. Its work goes on elsewhere.", remote.number)
            try:
                remote = await self._start()
            except InputError as error:
                if not self.remotes:
                    self.dispatcher.stop(f"every worker is lost: {error}")
                return

    async def _close(self) -> None:
        import ray

        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        for remote in self.remotes:
            with suppress(TimeoutError, ray.exceptions.RayError):
                await asyncio.wait_for(remote.actor.close.remote(), 5)
            ray.kill(remote.actor)


@contextmanager
def private_head() -> Iterator[None]:
    """A head node started in here listens on loopback only, and has no API server: with usage statistics off, that
    process still asks the cloud providers' metadata addresses where it runs."""
    from unittest import mock

    with mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
        from ray._private import node, ray_constants

        def no_api_server(self: node.Node, **options: object) -> None:
            self._webui_url = ""

        with (
            mock.patch.object(node.Node, "start_api_server", no_api_server),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            yield


@contextmanager
def ray_session(address: str) -> Iterator[None]:
    require("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(private_head())
        import ray

        if not ray.is_initialized():
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise InputError(f"Ray cannot be reached at '{address}' ({error}). Check --ray.") from None
            stack.callback(ray.shutdown)
        yield
