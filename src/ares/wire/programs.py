"""For the programs that ARES starts."""

import os
import sys
from pathlib import Path
from typing import IO

from ares.core.text import printable
from ares.masking.keys import scrub

_SHOWN_BYTES = 2000


def with_our_python() -> dict[str, str]:
    """So that `python` is the one that runs ARES, even if its environment is not activated."""
    return {"PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))}


def last_output(log: IO[bytes]) -> str:
    """The end of a program's log, to follow a sentence."""
    size = log.seek(0, os.SEEK_END)
    # More than is shown, so that no key is cut in two before it is hidden.
    log.seek(max(0, size - 4 * _SHOWN_BYTES))
    text = printable(scrub(log.read().decode(errors="replace"))[-_SHOWN_BYTES:]).strip()
    return f" Its last output:\n{text}" if text else ""
