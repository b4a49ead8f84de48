"""A stdio server, offered over HTTP. Clients share its process, so their requests get ids of its own."""

import asyncio
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import IO, Any

from aiohttp import web

from ares.core import CallError, RunStopped, TransientError
from ares.environments.bodies import LARGEST_ANSWER, too_large
from ares.environments.mcp.proxy import Review
from ares.wire import mcp
from ares.wire.payloads import as_mapping, decoded, encoded
from ares.wire.programs import GroupGuard, last_output, with_our_python

_GRACE_SECONDS = 2
_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
_VERSION = "io.modelcontextprotocol/protocolVersion"


class StdioServer:
    def __init__(self, command: Sequence[str], folder: Path | None, env: Mapping[str, str]) -> None:
        self._command = command
        self._folder = folder
        self._env = env
        self._process: asyncio.subprocess.Process | None = None
        self._reader: asyncio.Task[None] | None = None
        self._starting, self._greeting = asyncio.Lock(), asyncio.Lock()
        self._ids = count(1)
        # For each open request, what is to go to its client: messages, and at last the answer or the failure.
        self._waiting: dict[int, asyncio.Queue[dict[str, Any] | CallError]] = {}
        # A server is initialized only once, so later clients get the answer that the first one got.
        self._welcome: dict[str, Any] | None = None
        # Once a process has served a client with a handshake, or one without, it refuses the other kind.
        self._shakes_hands: bool | None = None
        self._for_others: StdioServer | None = None

    async def forward(
        self, incoming: web.Request, body: bytes, message: dict[str, Any], review: Review
    ) -> web.StreamResponse:
        if incoming.method != "POST":
            return web.Response(status=405)
        if self._shakes_hands not in (None, _shakes_hands(incoming, message)):
            self._for_others = self._for_others or StdioServer(self._command, self._folder, self._env)
            return await self._for_others.forward(incoming, body, message, review)
        await self._start()
        if "method" not in message or "id" not in message:
            # A client's ids mean nothing to the server.
            if message.get("method") not in ("notifications/cancelled", "notifications/initialized"):
                self._write(message)
            return web.Response(status=202)
        if message["method"] != "initialize":
            return await self._ask(incoming, message, review)
        async with self._greeting:
            if self._welcome:
                return web.json_response({**self._welcome, "id": message["id"]})
            return await self._ask(incoming, message, self._welcomed)

    async def close(self) -> None:
        if self._for_others:
            await self._for_others.close()
        if not self._reader:
            return
        if self._process and self._process.stdin:
            self._process.stdin.close()
        try:
            await asyncio.wait([self._reader], timeout=_GRACE_SECONDS)
        finally:
            self._reader.cancel()
        await asyncio.wait([self._reader], timeout=_GRACE_SECONDS)

    async def _ask(self, incoming: web.Request, message: dict[str, Any], review: Review) -> web.StreamResponse:
        number = next(self._ids)
        outgoing = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        queue = self._waiting[number] = asyncio.Queue()
        try:
            self._write({**message, "id": number})
            while True:
                if isinstance(said := await queue.get(), CallError):
                    raise said
                if (meta := _meta_of(said)).get(_SUBSCRIPTION) == number:
                    meta[_SUBSCRIPTION] = message["id"]
                if self._shakes_hands is None and "error" not in said:
                    self._shakes_hands = _shakes_hands(incoming, message)
                if is_last := mcp.is_answer(said):
                    said = review({**said, "id": message["id"]})
                    if not outgoing.prepared:
                        return web.json_response(said)
                await outgoing.prepare(incoming)
                await outgoing.write(b"data: %b\n\n" % encoded(said))
                if is_last:
                    return outgoing
        finally:
            del self._waiting[number]

    def _welcomed(self, answer: dict[str, Any]) -> dict[str, Any]:
        if "result" in answer:
            self._welcome = answer
            self._write({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return answer

    def _write(self, message: dict[str, Any]) -> None:
        if not (self._process and self._process.stdin):
            raise TransientError("the MCP server has ended.")
        self._process.stdin.write(encoded(message) + b"\n")

    async def _start(self) -> None:
        async with self._starting:
            if self._process:
                return
            log = tempfile.TemporaryFile()  # noqa: SIM115
            try:
                self._process = await asyncio.create_subprocess_exec(
                    *self._command,
                    cwd=self._folder,
                    env={**os.environ, **with_our_python(), **self._env},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    limit=LARGEST_ANSWER,
                    start_new_session=True,
                )
            except OSError as error:
                log.close()
                raise RunStopped(f"the MCP server cannot be started: {error}. Check `command` under `mcp`.") from None
            self._reader = asyncio.create_task(self._read(self._process, GroupGuard(self._process.pid), log))

    async def _read(self, process: asyncio.subprocess.Process, guard: GroupGuard, log: IO[bytes]) -> None:
        """However this ends, the server ends with it."""
        assert process.stdout
        try:
            async for line in process.stdout:
                if isinstance(said := decoded(line.decode(errors="replace")), dict):
                    self._route(said)
            self._fail_all(TransientError(f"the MCP server has ended. Check `command` under `mcp`.{last_output(log)}"))
        except ValueError:  # the line is too long
            self._fail_all(too_large("the MCP server's answer", LARGEST_ANSWER))
        finally:
            self._process = self._welcome = None
            guard.kill()
            log.close()
            await process.communicate()

    def _fail_all(self, error: CallError) -> None:
        for queue in self._waiting.values():
            queue.put_nowait(error)

    def _route(self, said: dict[str, Any]) -> None:
        """Most of the server's own requests and notices name no request, and go along with the newest."""
        newest = max(self._waiting, default=None)
        number = said.get("id") if mcp.is_answer(said) else _meta_of(said).get(_SUBSCRIPTION, newest)
        if isinstance(number, int) and number in self._waiting:
            self._waiting[number].put_nowait(said)
        elif "method" in said and "id" in said:
            self._write(mcp.error(said["id"], "no client is waiting"))


def _meta_of(message: Mapping[str, Any]) -> dict[str, Any]:
    meta = as_mapping(message.get("params") or message.get("result")).get("_meta")
    return meta if isinstance(meta, dict) else {}


def _shakes_hands(incoming: web.Request, message: Mapping[str, Any]) -> bool:
    """From 2026-07-28 on, there is no handshake, and each request names its version."""
    if "method" in message and "id" in message:
        return _VERSION not in _meta_of(message)
    return incoming.headers.get("MCP-Protocol-Version", "") < "2026-07-28"
