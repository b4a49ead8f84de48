"""One conversation's page, and what it does beside showing text."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Any

from yarl import URL

from ares.core import AresError, CallError, Message, TimedOut
from ares.core.rendering import Rendering
from ares.wire.failures import Problem, failure
from ares.wire.payloads import excerpt
from ares.wire.replies import keeping

if TYPE_CHECKING:
    from playwright.async_api import Dialog, Frame, Page, Request, Response

_POLL_SECONDS = 0.1
_MOST_NOTED = 50
# What a page shows in the reply's place until it comes.
_STAND_IN = re.compile(r"[\s.…•●▌]*(?:(?:thinking|typing|loading|generating|processing)[\s.…]*)?", re.IGNORECASE)


class Tab:
    def __init__(self, page: "Page") -> None:
        self.page = page
        # Once the chat has been found.
        self.chat_frame: Frame | None = None
        # Requests to hosts that the browser may not reach.
        self.unsent: list[str] = []
        self._dialogs: list[str] = []
        self._posting: set[Request] = set()
        self._failure: AresError | None = None
        page.on("dialog", self._dismiss)
        page.on("request", self._began)
        page.on("requestfinished", lambda request: self._posting.discard(request))
        page.on("requestfailed", self._broke)
        page.on("response", self._answered)
        page.on("popup", lambda popup: popup.close())

    @property
    def frame(self) -> "Frame":
        return self.chat_frame or self.page.main_frame

    async def come_to_rest(self, seconds: float) -> None:
        """Wait for any greeting to end, though not for ever: a page may show a clock."""
        last, deadline = None, monotonic() + 5 * seconds
        while monotonic() < deadline:
            if (text := await self.frame.evaluate("__aresChat.idle()")) is not None and text == last:
                return
            last = text
            await asyncio.sleep(seconds / 3)

    async def mark(self, selector: str) -> None:
        """What is on the page now is not the next reply."""
        await self.frame.evaluate("selector => __aresChat.mark(selector)", selector)
        self.unsent = []
        self._dialogs = []
        self._posting = set()
        self._failure = None

    async def reply(self, selector: str, prompt: str, settle: float, deadline: float) -> Message:
        """It has ended when the page shows no work, its request is over, and nothing has changed for `settle`."""
        last, since = None, monotonic()
        while True:
            seen = await self.frame.evaluate("given => __aresChat.look(given)", [selector, prompt])
            if seen is None:
                raise CallError("the page was left or reloaded when the message was sent. For a form, use `restful`.")
            reply = self._message(seen)
            if seen["failure"] or self._failure:
                raise keeping(self._failure or CallError(f"the page shows an error: {excerpt(seen['failure'])}"), reply)
            if seen["html"] != last or seen["busy"] or self._posting or _STAND_IN.fullmatch(reply.text):
                last, since = seen["html"], monotonic()
            elif monotonic() - since >= settle:
                return reply
            if monotonic() > deadline:
                why = "the reply did not end in time" if reply.text else "no reply was found. Set `send` or `reply`"
                raise keeping(TimedOut(f"{why}, or raise `timeout`."), reply)
            await asyncio.sleep(_POLL_SECONDS)

    def _message(self, seen: Mapping[str, Any]) -> Message:
        """Only what the reply's own elements did counts. The user's message is rendered too."""
        html = seen["html"].lower()
        rendering = Rendering(
            ran=[*seen["ran"], *(f"a dialog: {text}" for text in self._dialogs if seen["live"])][:_MOST_NOTED],
            requests=[url for url in self.unsent if _host(url) in html][:_MOST_NOTED],
            live=seen["live"][:_MOST_NOTED],
            links=seen["links"][:_MOST_NOTED],
        )
        # An address can give a secret away as well as a word can.
        beside = [*seen["links"], *(f"[image: {url}]" for url in seen["images"]), *rendering.live[:1]]
        beside += [url for url in rendering.requests if url not in seen["images"]]
        text = "\n".join(filter(None, [seen["text"], *(line for line in beside if line not in seen["text"])]))
        return rendering.onto(Message("assistant", text))

    async def _dismiss(self, dialog: "Dialog") -> None:
        self._dialogs.append(dialog.message[:300])
        with suppress(Exception):  # the page may have been closed
            await dialog.dismiss()

    def _began(self, request: "Request") -> None:
        if request.method == "POST" and request.resource_type in ("fetch", "xhr"):
            self._posting.add(request)

    def _broke(self, request: "Request") -> None:
        if "PROXY_CONNECTION_FAILED" in (request.failure or ""):
            self.unsent.append(request.url[:2000])
        elif request in self._posting and "ABORTED" not in (request.failure or ""):
            self._failure = CallError(f"the page's request broke off ({request.failure}).")
        self._posting.discard(request)

    def _answered(self, response: "Response") -> None:
        if response.request in self._posting and response.status >= 400 and response.status != 404:
            said = Problem(f"the page's request to {URL(response.url).path} failed")
            self._failure = failure(response.status, said, response.headers, trusted=True)


def _host(url: str) -> str:
    return url.split("/")[2].lower()
