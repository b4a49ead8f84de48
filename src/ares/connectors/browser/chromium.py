"""One Chromium, which can reach only the hosts that it is given."""

import asyncio
import shutil
import socket
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from ares.core import RunStopped
from ares.wire.payloads import excerpt

if TYPE_CHECKING:
    from playwright.async_api import Browser

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")


class Chromium:
    def __init__(self, program: str, hosts: Sequence[str], *, headless: bool) -> None:
        self._program = program
        self._hosts = hosts
        self._headless = headless
        self._browser: Browser | None = None
        self._starting, self._held = asyncio.Lock(), AsyncExitStack()

    async def running(self) -> "Browser":
        async with self._starting:
            if not (self._browser and self._browser.is_connected()):
                await self.close()
                self._browser = await self._launch()
            return self._browser

    async def close(self) -> None:
        self._browser = None
        await self._held.aclose()

    async def _launch(self) -> "Browser":
        from playwright.async_api import Error, async_playwright

        # All else goes to a proxy at which nothing listens. Unlike a route, that also holds for redirects and sockets.
        nowhere = self._held.enter_context(socket.socket())
        nowhere.bind(("127.0.0.1", 0))
        flags = [
            f"--proxy-server=127.0.0.1:{nowhere.getsockname()[1]}",
            f"--proxy-bypass-list={';'.join(['<-loopback>', *self._hosts])}",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        ]
        playwright = await self._held.enter_async_context(async_playwright())
        program = self._program or next(filter(None, map(shutil.which, _PROGRAMS)), None)
        try:
            browser = await playwright.chromium.launch(executable_path=program, headless=self._headless, args=flags)
        except Error as error:
            advice = "Put it on the PATH, set `executable`, or run `playwright install chromium`."
            raise RunStopped(f"Chromium did not start ({excerpt(error.message, 120)}). {advice}") from None
        self._held.push_async_callback(browser.close)
        return browser
