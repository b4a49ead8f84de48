"""A real browser, for tests of what a page shows."""

import asyncio
import atexit
import os
import shutil
from contextlib import contextmanager
from functools import cache

import pytest

PHONE = {"width": 360, "height": 700}
# For `opened`, where `copied_by` is used.
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@contextmanager
def _running(loop):
    """Playwright leaves its loop marked as running, and no command could then start its own in this thread."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@cache
def _chromium():
    """One for the process, since starting it takes longer than most tests."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    # Chromium's sandbox refuses to start as root.
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with _running(None):
        playwright = sync_playwright().start()
        browser = playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"] if as_root else [])
        loop = asyncio.get_running_loop()

    @atexit.register
    def close():
        with _running(loop):
            browser.close()
            playwright.stop()

    return browser, loop


@contextmanager
def browser_page(**options):
    """A Playwright page, in a context of its own. Use it from tests that are not async."""
    browser, loop = _chromium()
    with _running(loop), browser.new_context(**options) as context:
        yield context.new_page()


@contextmanager
def opened(path, address="", loads=1, **options):
    """From `file://`. The page may log nothing, raise nothing, and ask for nothing but itself."""
    with browser_page(**options) as page:
        events = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: events.append(str(happened)))
        page.on("request", lambda request: events.append(request.url.partition("#")[0]))
        page.goto(f"{path.as_uri()}#{address}" if address else path.as_uri())
        yield page
    assert events == [path.as_uri()] * loads


def texts(within, selector):
    """Each on one line."""
    return [" ".join(text.split()) for text in within.locator(selector).all_inner_texts()]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def copied_by(within, label):
    """What the button of that name puts on the clipboard."""
    within.get_by_role("button", name=label, exact=True).click()
    return within.get_by_role("button", name="Copied").evaluate("() => navigator.clipboard.readText()")
