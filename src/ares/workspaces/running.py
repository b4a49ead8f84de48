"""One run of a program in its scratch folders, within a time and a size."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO, Literal, NamedTuple

from ares.workspaces.scratch import Scratch

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_KEPT_ERROR_BYTES = 20_000
# Agents log much more than they answer.
_ERRORS_PER_OUTPUT = 10
Limit = Literal["time", "size"]


class Finished(NamedTuple):
    status: int
    output: str
    # The end of its standard error.
    errors: str
    # The limit at which ARES ended it, if any.
    limit: Limit | None


async def run_program(
    words: Sequence[str], env: Mapping[str, str], given: str, scratch: Scratch, *, deadline: float, most_bytes: int
) -> Finished:
    """`given` is its standard input. However this ends, no process of the program's is left."""
    with TemporaryFile() as input_, TemporaryFile() as output, TemporaryFile() as errors:
        input_.write(given.encode("utf-8", "replace"))
        input_.seek(0)
        order = {"words": words, "env": env, "input": input_.fileno()}
        order |= {"folder": str(scratch.workspace), "scratch": str(scratch.root)}

        def limit_met() -> Limit | None:
            if _size(output) > most_bytes or _size(errors) > _ERRORS_PER_OUTPUT * most_bytes:
                return "size"
            return "time" if supervisor.poll() is None and monotonic() > deadline else None

        # It has none of our variables, since the program could read them there.
        supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", _SUPERVISOR],
            env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            cwd=scratch.root,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            pass_fds=[input_.fileno()],
            start_new_session=True,
        )
        assert supervisor.stdin
        try:
            supervisor.stdin.write(json.dumps(order).encode() + b"\n")
            supervisor.stdin.flush()
            while supervisor.poll() is None and not limit_met():
                await asyncio.sleep(0.02)
            limit = limit_met()
        finally:
            _stop(supervisor)
        said = _text(errors, max(0, _size(errors) - _KEPT_ERROR_BYTES), _KEPT_ERROR_BYTES)
        return Finished(supervisor.returncode, _text(output, 0, most_bytes), said, limit)


def _stop(supervisor: subprocess.Popen[bytes]) -> None:
    """It takes a moment, and must not be cancelled, so nothing is awaited."""
    with suppress(ProcessLookupError):
        supervisor.send_signal(signal.SIGCONT)  # the program may have halted it
    supervisor.communicate(b"\n")


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _text(file: IO[bytes], start: int, size: int) -> str:
    return os.pread(file.fileno(), size, start).decode(errors="replace")
