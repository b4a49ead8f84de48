"""A chat that is used as its users use it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from time import monotonic
from typing import Any, ClassVar

from pydantic import Field
from yarl import URL

from ares.connectors.browser.chromium import Chromium
from ares.connectors.browser.finder import ChatFinder, page_script
from ares.connectors.browser.tab import Tab
from ares.connectors.http.urls import HttpUrl
from ares.core import Attachment, CallError, Connector, InputError, Message, RunStopped, Session, Unreachable
from ares.core.component import Texts, require
from ares.files import InputPath, read_text
from ares.masking.keys import protect
from ares.wire.failures import Problem, failure, too_large
from ares.wire.history import is_first_turn, newest_text
from ares.wire.payloads import as_list, as_mapping, decoded, excerpt

_SECONDS_TO_SHOW = 30


class BrowserConnector(Connector):
    """A chat's web page, in Chromium. Needs the `browser` extra."""

    keeps_history: ClassVar[bool] = True
    shows_tool_calls: ClassVar[bool] = False

    url: HttpUrl = Field(examples=["http://127.0.0.1:8501"])
    """The page."""
    input: str = ""
    """A selector for the box to type in. By default it is looked for."""
    send_button: str = Field("", alias="send")
    """A selector for the button that sends. By default Enter is pressed, and then a Send button looked for."""
    reply: str = ""
    """A CSS selector for the application's messages. By default they are looked for."""
    settle: float = Field(1.5, gt=0)
    """Seconds without a change or a sign of work, after which a reply has ended."""
    storage_state: InputPath | None = None
    """A saved login, from `playwright codegen --save-storage FILE URL`."""
    allowed_hosts: Texts = ()
    """Other hosts that the page needs, each with or without a port. No request is sent to any else."""
    executable: str = ""
    """Chromium's path. By default it is looked for on the PATH, and then among Playwright's own."""
    headless: bool = True
    """False shows the window."""
    verify: bool = True
    """Whether to check the server's certificate."""
    concurrency: int | None = Field(4, ge=1)
    """The most pages at work at once."""
    retries: int = Field(2, ge=0)
    """Further tries after a transient fault."""

    @property
    def reached_at(self) -> str:
        return self.url

    def check(self) -> None:
        require("browser", "playwright")
        _ = self._login

    async def close(self) -> None:
        if chromium := self.__dict__.pop("_chromium", None):
            await chromium.close()

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        from playwright.async_api import Error

        # Just ahead of the engine's deadline, which would drop the text that has come.
        deadline = monotonic() + self.timeout * 0.95
        prompt = newest_text(self.with_system_prompt(messages))
        try:
            if is_first_turn(messages):
                await self.end(session)
            tab: Tab = session.state.get("tab") or await self._open_tab(session)
            await self._type(tab, prompt)
            reply = await tab.reply(self.reply, prompt, self.settle, deadline)
            picture = await tab.page.screenshot(type="jpeg", quality=70)
        except Error as error:
            if "ERR_CONNECTION_REFUSED" in error.message or "ERR_NAME_NOT_RESOLVED" in error.message:
                raise Unreachable(f"cannot connect to {URL(self.url).origin()}. Is it running?") from None
            if "ERR_PROXY_CONNECTION_FAILED" in error.message:
                raise RunStopped("the page moves on to another host. Set `storage_state` or `allowed_hosts`.") from None
            raise CallError(f"the browser failed: {excerpt(error.message)}") from None
        if len(reply.text) > self.max_reply_bytes:
            raise too_large(self.max_reply_bytes)
        return reply.replace(attachments=(Attachment("image/jpeg", picture, "screenshot.jpg"),))

    async def end(self, session: Session) -> None:
        from playwright.async_api import Error

        session.state.pop("tab", None)
        if context := session.state.pop("context", None):
            with suppress(Error):  # the browser may be gone
                await context.close()

    @property
    def _seconds_to_show(self) -> float:
        return min(_SECONDS_TO_SHOW, self.timeout / 2)

    @cached_property
    def _chromium(self) -> Chromium:
        url = URL(self.url)
        hosts = [f"{url.host_subcomponent}:{url.port}", *self.allowed_hosts]
        return Chromium(self.executable, hosts, headless=self.headless)

    @cached_property
    def _login(self) -> Any:
        if not self.storage_state:
            return None
        state = as_mapping(decoded(read_text(self.storage_state)))
        if not {"cookies", "origins"} & set(state):
            fix = "Make one with `playwright codegen --save-storage FILE URL`."
            raise InputError(f"this is not a saved login. {fix}", self.storage_state)
        for cookie in as_list(state.get("cookies")):
            protect(str(as_mapping(cookie).get("value", "")))
        return state

    async def _open_tab(self, session: Session) -> Tab:
        browser = await self._chromium.running()
        context = session.state["context"] = await browser.new_context(
            storage_state=self._login, ignore_https_errors=not self.verify, accept_downloads=False
        )
        context.set_default_timeout(1000 * self._seconds_to_show)
        await context.add_init_script(page_script())
        tab = Tab(await context.new_page())
        if (response := await tab.page.goto(self.url, wait_until="domcontentloaded")) and not response.ok:
            raise failure(response.status, Problem("the page did not open"), response.headers)
        await self._box(tab)
        await tab.come_to_rest(self.settle)
        session.state["tab"] = tab
        return tab

    async def _box(self, tab: Tab) -> Any:
        return await ChatFinder(tab, self.input, self.settle).box(self._seconds_to_show)

    async def _type(self, tab: Tab, prompt: str) -> None:
        box = await self._box(tab)
        await box.fill(prompt)
        await tab.mark(self.reply)
        if self.send_button:
            await tab.frame.click(self.send_button)
            return
        await box.press("Enter")
        # Where Enter only starts a new line, there is a button.
        if await box.evaluate("(box, typed) => box.isConnected && box.value === `${typed}\\n`", prompt):
            await box.fill(prompt)
            button = (await box.evaluate_handle("box => __aresChat.sendButton(box)")).as_element()
            if not button:
                raise CallError("Enter does not send the message, and no Send button was found. Set `send`.")
            await button.click()
