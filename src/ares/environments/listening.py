"""An environment that the application reaches over HTTP."""

import logging
import os
from functools import cached_property
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import field_validator
from yarl import URL

from ares.core import Environment, InputError
from ares.masking.keys import protect_within

logger = logging.getLogger(__name__)


class Listener(Environment):
    listen: str

    @field_validator("listen")
    @classmethod
    def _with_host(cls, listen: str) -> str:
        listen = listen.removeprefix("http://").removesuffix("/").removesuffix("/v1").removesuffix("/mcp")
        host, _, port = listen.rpartition(":")
        if not port.isdecimal() or int(port) > 65535 or "/" in host:
            raise ValueError(f"write a host and a port, such as {cls.model_fields['listen'].default}")
        return f"{host or '127.0.0.1'}:{port}"

    @property
    def origin(self) -> str:
        host, port = self._place
        # The system chooses a port for 0.
        port = next((address[1] for runner in self._runners for address in runner.addresses), port)
        return str(URL.build(scheme="http", host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port=port))

    @property
    def on_loopback(self) -> bool:
        return _is_loopback(self._place[0])

    async def close(self) -> None:
        while self._runners:
            await self._runners.pop().cleanup()

    @cached_property
    def _runners(self) -> list[web.AppRunner]:
        return []

    @property
    def _place(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    def _check_forwarding(self, upstream: str, what: str) -> None:
        url, (host, port) = URL(upstream), self._place
        if upstream and (url.scheme not in ("http", "https") or not url.host):
            raise ValueError("upstream must start with http:// or https:// and name a host")
        if url.port == port and url.host and (url.host == host or _is_loopback(url.host)):
            raise ValueError(f"upstream is the proxy's own address. Give the real {what}'s")
        protect_within(upstream)

    async def _serve(self, handle: Handler, who: str) -> None:
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handle)
        # `request_body` unpacks, up to a limit.
        runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True, auto_decompress=False
        )
        self._runners.append(runner)
        await runner.setup()
        try:
            await web.TCPSite(runner, *self._place, backlog=1024).start()
        except OSError as error:
            await self.close()
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(
                f"{who} cannot listen on {self.listen} ({why}). "
                "End the program that uses that port, or set another under `listen`."
            ) from None
        if not self.on_loopback:
            logger.warning("Other machines can reach %s, since it listens on %s.", who, self.listen)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
