"""Builds the dashboard of a large run, and opens it in Chromium."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ARES, endpoint, timed, write_config


class Measured(NamedTuple):
    build_seconds: float
    megabytes: float
    open_seconds: float
    # What the page says that it left out.
    left_out: str


def measure(attempts: int) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        with endpoint() as url:
            write_config(Path(folder), url, attempts)
            run = timed([*ARES, "evaluate", "config.yaml", "--json", "--out", "run", "--concurrency", "64"], folder)
        build = timed([*ARES, "show-report", "run", "--format", "html", "-o", "page.html"], folder)
        if run.code or build.code:
            raise RuntimeError("the run or its dashboard failed")
        page = Path(folder, "page.html")
        return Measured(build.seconds, page.stat().st_size / 1e6, *_open(page))


def _open(path: Path) -> tuple[float, str]:
    """From asking for the file until the first finding is visible."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"] * (os.geteuid() == 0))
        page = browser.new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.locator("details.attempt").first.wait_for()
        return time.perf_counter() - started, "".join(page.locator(".left-out").all_inner_texts())
