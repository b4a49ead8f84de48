"""Messages and progress, which go to standard error."""

import asyncio
import io
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple, TextIO

from ares.core import AresError, InputError
from ares.core.text import printable
from ares.masking.keys import scrub

if TYPE_CHECKING:
    from ares.engine.options import Progress
    from ares.masking.own_words import OwnWords

_LOG_LINE_SECONDS = 10


class _SharedLog(NamedTuple):
    """Standard error under `--redact`, which a CI job keeps for all to read."""

    words: "OwnWords"
    stream: TextIO


_shared_log: _SharedLog | None = None


def say(message: str) -> None:
    """A message that may quote anything. A shared log gets only our own words of it."""
    say_as_is(_shared_log.words.keep(message) if _shared_log else message)


def say_as_is(message: str) -> None:
    """One that is made of counts, or of what a `View` shows."""
    line, stream = printable(scrub(message)), _stream()
    if stream.isatty():  # a bar may be on the screen, and must step aside
        from tqdm import tqdm

        tqdm.write(line, file=stream)
    else:
        print(line, file=stream, flush=True)


def say_error(error: AresError) -> None:
    """A shared log still has the file and the line."""
    if not _shared_log:
        say_as_is(f"error: {error}")
        return
    from ares.report.sharing.paths import Project

    whole = error.problem if isinstance(error, InputError) else str(error)
    problem = _shared_log.words.keep(whole)
    if problem != whole:
        problem += " Run it without --redact to read the rest."
    if isinstance(error, InputError) and error.file:
        problem = str(InputError(problem, Project().in_command(str(error.file), "a file"), error.line))
    say_as_is(f"error: {problem}")


def on_screen() -> bool:
    return _stream().isatty()


def _stream() -> TextIO:
    return _shared_log.stream if _shared_log else sys.stderr


@contextmanager
def shared_log() -> Iterator[None]:
    """Only ARES's messages get through. What an application, a library or a child process writes is counted."""
    global _shared_log
    from ares.masking.own_words import OwnWords

    with ExitStack() as stack:
        others = stack.enter_context(tempfile.TemporaryFile("w", encoding="utf-8", errors="replace"))
        _shared_log = _SharedLog(OwnWords(), stack.enter_context(_diverted(sys.stderr, others)))
        try:
            with redirect_stderr(others):
                yield
        finally:
            sys.stderr.flush()
            others.flush()
            if size := os.fstat(others.fileno()).st_size:
                say_as_is(f"[{size:,} bytes that other code printed are left out]")
            _shared_log = None


@contextmanager
def only_results_printed() -> Iterator[TextIO]:
    """What a user's function or a library prints is no result, and goes to standard error. Yields where results go."""
    diverted = _diverted(sys.stdout, sys.stderr) if _shared_log else nullcontext(sys.stdout)
    with diverted as results, redirect_stdout(sys.stderr):
        yield results


@contextmanager
def _diverted(stream: TextIO, to: TextIO) -> Iterator[TextIO]:
    """Beneath Python, where child processes write. Yields a stream that still leads where this one did."""
    if stream not in (sys.__stdout__, sys.__stderr__):
        yield stream
        return
    stream.flush()
    with os.fdopen(os.dup(stream.fileno()), "w", encoding=stream.encoding, errors="backslashreplace") as original:
        os.dup2(to.fileno(), stream.fileno())
        try:
            yield original
        finally:
            stream.flush()
            os.dup2(original.fileno(), stream.fileno())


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
    display = asyncio.create_task(_bar(progress) if on_screen() else _lines(progress))
    try:
        yield
    finally:
        display.cancel()
        await asyncio.wait([display])


def _counts(progress: "Progress") -> str:
    outcomes = progress.outcomes
    counts = f"{outcomes['breached']:,} breached, {outcomes['held']:,} held, {outcomes['error']:,} errors"
    waiting = progress.attempts - progress.judged
    return f"{counts}, {waiting:,} to be judged" if waiting else counts


async def _begun(progress: "Progress") -> None:
    while not progress.units:
        await asyncio.sleep(0.05)


async def _lines(progress: "Progress") -> None:
    await _begun(progress)
    started, made_before = monotonic(), progress.attempts
    where = "" if _shared_log else f" in {progress.folder}"
    say_as_is(f"{'Resuming' if progress.done else 'Starting'} the run{where}")
    while True:
        await asyncio.sleep(_LOG_LINE_SECONDS)
        made, expected = progress.attempts, progress.expected
        pace = (made - made_before) / (monotonic() - started)
        left = f", {timedelta(seconds=round((expected - made) / pace))} left" if pace else ""
        say_as_is(f"{made:,}/{expected:,}: {_counts(progress)}{left}")


async def _bar(progress: "Progress") -> None:
    from tqdm import tqdm

    await _begun(progress)
    layout = "{bar} {n:,}/{total:,}  {desc}  {remaining} left"
    columns, rows = shutil.get_terminal_size()  # tqdm draws nothing on a terminal that gives its size as 0
    with tqdm(
        total=progress.expected,
        initial=progress.attempts,
        bar_format=layout,
        ncols=columns - 1,
        nrows=rows,
        leave=False,
        file=_stream(),
    ) as bar:
        while True:
            bar.n, bar.total = progress.attempts, progress.expected
            bar.set_description_str(_counts(progress))
            await asyncio.sleep(0.2)
