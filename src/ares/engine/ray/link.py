"""Method calls between two processes, carried in batches by whatever joins them."""

import asyncio
from itertools import count
from typing import Any, Literal, NamedTuple


class Packet(NamedTuple):
    kind: Literal["call", "result", "error"]
    number: int
    body: Any


class RayLink:
    """One end. Calls go to the object that the other end serves, and start there in the order of their making."""

    def __init__(self, served: object) -> None:
        self._served = served
        self._numbers = count()
        self._outbox: list[Packet] = []
        self._has_mail = asyncio.Event()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._serving: set[asyncio.Task[None]] = set()
        self.broken = False

    def call(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        number, answer = next(self._numbers), asyncio.get_running_loop().create_future()
        self._waiting[number] = answer
        self._post(Packet("call", number, (method, arguments)))
        return answer

    async def collect(self) -> list[Packet]:
        """The next batch for the other end."""
        await self._has_mail.wait()
        self._has_mail.clear()
        batch, self._outbox = self._outbox, []
        return batch

    def deliver(self, batch: list[Packet]) -> None:
        for kind, number, body in batch:
            if kind == "call":
                task = asyncio.create_task(self._serve(number, *body))
                self._serving.add(task)
                task.add_done_callback(self._serving.discard)
                continue
            answer = self._waiting.pop(number)
            if answer.done():
                continue
            if kind == "result":
                answer.set_result(body)
            else:
                answer.set_exception(body)

    def break_off(self, error: Exception) -> None:
        """The other end is gone."""
        self.broken = True
        for task in self._serving:
            task.cancel()
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(error)

    async def _serve(self, number: int, method: str, arguments: tuple[object, ...]) -> None:
        try:
            self._post(Packet("result", number, await getattr(self._served, method)(*arguments)))
        except Exception as error:
            self._post(Packet("error", number, error))

    def _post(self, packet: Packet) -> None:
        self._outbox.append(packet)
        self._has_mail.set()
