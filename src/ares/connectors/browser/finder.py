"""The way to a chat's box: into any frame, past a cookie dialog, and through a launcher."""

import asyncio
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from yarl import URL

from ares.connectors.browser.tab import Tab
from ares.core import CallError
from ares.wire.payloads import excerpt

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, Frame

_POLL_SECONDS = 0.1
_MOST_LAUNCHERS = 3


@cache
def page_script() -> str:
    """Runs in every frame, before the page's own scripts."""
    parts = (Path(__file__).with_name(name).read_text("utf-8") for name in ("dom.js", "finder.js", "chat.js"))
    return f"(() => {{\n{''.join(parts)}\nwindow.__aresChat ??= {{ ...finder, ...reader }};\n}})();"


class _Candidate(NamedTuple):
    signs_of_chat: int
    frame: "Frame"
    box: "ElementHandle"


class ChatFinder:
    def __init__(self, tab: Tab, selector: str, settle: float) -> None:
        self._tab = tab
        self._selector = selector
        self._settle = settle
        self._last_change = monotonic()
        self._launchers_left = _MOST_LAUNCHERS

    async def box(self, seconds: float) -> "ElementHandle":
        """Also tells the tab which frame holds the chat."""
        from playwright.async_api import Error

        deadline = monotonic() + seconds
        while monotonic() < deadline:
            try:
                if found := await self._step():
                    self._tab.chat_frame = found.frame
                    return found.box
            except Error as error:
                if self._tab.page.is_closed() or "parsing" in error.message:
                    raise
                # Otherwise a frame went away, or moved on, while it was read.
            await asyncio.sleep(_POLL_SECONDS)
        raise CallError(await self._why_not())

    async def _step(self) -> _Candidate | None:
        """The box if it is ready, after at most one press of a button on the way to it."""
        frames = await self._frames()
        candidates = [found for frame in frames if (found := await self._candidate(frame))]
        best = max(candidates, key=lambda found: found.signs_of_chat, default=None)
        is_sure = bool(best and (best.signs_of_chat or self._tab.chat_frame))
        is_covered = bool(best and await _is_covered(best))
        if is_sure and not is_covered:
            return best
        if await self._press("consentButton", frames) or (is_covered and await self._press("closeButton", frames)):
            return None
        # What was pressed may still be opening the chat, and a launcher may not listen before the page has loaded.
        if monotonic() - self._last_change < self._settle:
            return None
        if not is_sure and self._launchers_left and await self._press("launcher", frames):
            self._launchers_left -= 1
            return None
        return best if best and await _takes_focus(best.box) else None

    async def _frames(self) -> list["Frame"]:
        """Those that a user sees. One without an address has not loaded."""
        page, frames = self._tab.page, []
        for frame in page.frames:
            if frame is page.main_frame or (frame.url and await (await frame.frame_element()).is_visible()):
                if not await frame.evaluate("'__aresChat' in window"):  # a frame that a script has written
                    await frame.evaluate(page_script())
                frames.append(frame)
        return frames

    async def _candidate(self, frame: "Frame") -> _Candidate | None:
        if self._tab.chat_frame not in (None, frame):  # a reply may bring a frame of its own
            return None
        if self._selector:
            box = await frame.query_selector(f"{self._selector} >> visible=true")
            return _Candidate(1, frame, box) if box else None
        box = (await frame.evaluate_handle("__aresChat.box()")).as_element()
        return _Candidate(await box.evaluate("box => __aresChat.signsOfChat(box)"), frame, box) if box else None

    async def _press(self, kind: str, frames: list["Frame"]) -> bool:
        from playwright.async_api import TimeoutError as OutOfReach

        for frame in frames:
            if button := (await frame.evaluate_handle(f"__aresChat.{kind}()")).as_element():
                try:
                    await button.click(timeout=2000)
                except OutOfReach:  # it never stands still, or lies under something
                    await button.dispatch_event("click")
                self._last_change = monotonic()
                return True
        return False

    async def _why_not(self) -> str:
        from playwright.async_api import Error

        dialog = ""
        with suppress(Error):
            dialog = await self._tab.page.evaluate("__aresChat.dialogText()")
        if dialog:
            fix = "Answer it once, and save that as `storage_state`."
            return f"no chat could be reached past the dialog '{excerpt(dialog, 80)}'. {fix}"
        hosts = excerpt(", ".join(sorted({URL(url).authority for url in self._tab.unsent})))
        wanted = f" The page also asked for {hosts}: if it needs those, set `allowed_hosts`." if hosts else ""
        return f"no chat was found, so nothing was typed. Set `input`, or `storage_state` to sign in.{wanted}"


async def _is_covered(found: _Candidate) -> bool:
    """In its own frame, or by something that lies over that frame."""
    frame, element = found.frame, found.box
    while not await element.evaluate("element => __aresChat.isCovered(element)"):
        if frame.parent_frame is None:
            return False
        frame, element = frame.parent_frame, await frame.frame_element()
    return True


async def _takes_focus(box: "ElementHandle") -> bool:
    """Under a modal dialog it does not, and what is typed is lost."""
    return bool(await box.evaluate("box => (box.focus(), box.getRootNode().activeElement === box)"))
