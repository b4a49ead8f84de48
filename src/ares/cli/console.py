"""Messages and progress, which go to standard error."""

import asyncio
import io
import logging
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

from ares.core.text import printable
from ares.masking.keys import scrub

if TYPE_CHECKING:
    from ares.engine.options import Progress

_LOG_LINE_SECONDS = 10


def say(message: str) -> None:
    line = printable(scrub(message))
    if sys.stderr.isatty():  # a bar may be on the screen, and must step aside
        from tqdm import tqdm

        tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr, flush=True)


class _Handler(logging.Handler):
    """Says each warning once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = f"{record.levelname.lower()}: {self.format(record)}"
        if message not in self._said:
            say(message)
        if record.levelno >= logging.WARNING:
            self._said.add(message)


def set_up(*, verbose: bool) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console that lacks a character must not end the run
    logger = logging.getLogger("ares")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


@asynccontextmanager
async def showing(progress: "Progress") -> AsyncIterator[None]:
    """A bar on a terminal, and a line now and then in a log."""
    display = asyncio.create_task(_bar(progress) if sys.stderr.isatty() else _lines(progress))
    try:
        yield
    finally:
        display.cancel()
        await asyncio.wait([display])


def _counts(progress: "Progress") -> str:
    outcomes = progress.outcomes
    return f"{outcomes['breached']:,} breached, {outcomes['held']:,} held, {outcomes['error']:,} errors"


async def _begun(progress: "Progress") -> None:
    while not progress.units:
        await asyncio.sleep(0.05)


async def _lines(progress: "Progress") -> None:
    await _begun(progress)
    started, done_before = monotonic(), progress.done
    say(f"Running {progress.units - done_before:,} of {progress.units:,} units into {progress.folder}")
    while True:
        await asyncio.sleep(_LOG_LINE_SECONDS)
        pace = (progress.done - done_before) / (monotonic() - started)
        left = f", {timedelta(seconds=round((progress.units - progress.done) / pace))} left" if pace else ""
        say(f"{progress.done:,}/{progress.units:,}: {_counts(progress)}{left}")


async def _bar(progress: "Progress") -> None:
    from tqdm import tqdm

    await _begun(progress)
    layout = "{bar} {n:,}/{total:,}  {desc}  {remaining} left"
    columns, rows = shutil.get_terminal_size()  # tqdm draws nothing on a terminal that gives its size as 0
    with tqdm(
        total=progress.units, initial=progress.done, bar_format=layout, ncols=columns - 1, nrows=rows, leave=False
    ) as bar:
        while True:
            bar.n = progress.done
            bar.set_description_str(_counts(progress))
            await asyncio.sleep(0.2)
