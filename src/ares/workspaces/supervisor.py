"""A script that runs one program, and ends all that it has started, also what has left its process group.

Its input is one line of JSON. A further byte says to stop. If the input just ends, ARES has been killed, and the
scratch folder is removed here. It imports nothing of ARES, so that it starts quickly.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127


def _children() -> list[int]:
    """Where there is no /proc, only the process group can be ended."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(process.name))
    return found


def _end_all(program: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(program.pid, signal.SIGKILL)
    program.wait()
    # The children of each that ends become ours.
    while children := _children():
        for child in children:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def main() -> int:
    order, _, more = _read_line().partition(b"\n")
    return 1 if more else _supervise(json.loads(order))


def _read_line() -> bytes:
    """With whatever came after it, since ARES may stop at once."""
    line = b""
    while b"\n" not in line and (piece := os.read(0, 65536)):
        line += piece
    return line


def _supervise(order: dict[str, Any]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        program = subprocess.Popen(
            order["words"], cwd=order["folder"], env=order["env"], stdin=order["input"], start_new_session=True
        )
    except (OSError, ValueError) as error:
        print(f"It cannot be started: {error}", file=sys.stderr)
        return _CANNOT_START
    is_orphan = False
    while program.poll() is None:
        if select.select([0], [], [], 0.02)[0]:
            is_orphan = not os.read(0, 1)
            break
    _end_all(program)
    if is_orphan:
        shutil.rmtree(order["scratch"], ignore_errors=True)
    return program.returncode if program.returncode >= 0 else 128 - program.returncode


if __name__ == "__main__":
    sys.exit(main())
