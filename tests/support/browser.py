"""A real browser, for tests of what a page shows."""

import os
import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def browser_page():
    """A Playwright page in the Chromium on PATH. Use it from tests that are not async."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    # Chromium's sandbox refuses to start as root.
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"] if as_root else [])
        try:
            yield browser.new_page()
        finally:
            browser.close()


@contextmanager
def opened(path, loads=1, **options):
    """The page may log nothing, raise nothing, and ask for nothing but itself.

    Each gets a browser of its own, since no command can run in this thread while Playwright's event loop does.
    """
    with browser_page() as blank:
        page, events = blank.context.browser.new_page(**options), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: events.append(str(happened)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())
        yield page
    assert events == [path.as_uri()] * loads
