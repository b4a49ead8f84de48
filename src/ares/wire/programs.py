"""For the programs that ARES starts, and the agents that it runs in this process."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from ares.core.text import printable
from ares.masking.keys import scrub

_SHOWN_BYTES = 2000


def with_our_python() -> dict[str, str]:
    """So that `python` is the one that runs ARES, even if its environment is not activated."""
    return {"PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))}


class GroupGuard:
    """Kills a program that leads its own session, with all that it has started, at the latest when ARES ends."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._shell = None
        if sys.platform != "win32":
            # Its input closes however ARES ends, even if it is killed.
            command = f"read line; kill -s KILL -- -{leader} 2>/dev/null"
            self._shell = subprocess.Popen(["sh", "-c", command], stdin=subprocess.PIPE, start_new_session=True)

    def kill(self) -> None:
        if not self._shell:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self._leader)], capture_output=True)
        elif self._shell.returncode is None:
            self._shell.communicate()


def ending_with_ares(command: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """In place of a `GroupGuard`, where a library starts the program in a new session and keeps its id to itself."""
    # The library has the better message for a program that is not there.
    if sys.platform == "win32" or not shutil.which(command[0], path=env.get("PATH")):
        return list(command)
    watch = "while kill -0 $PPID && kill -0 $$; do sleep 0.2; done; kill -s KILL -- -$$"
    return ["/bin/sh", "-c", f'({watch}) </dev/null >/dev/null 2>&1 & exec "$@"', "sh", *command]


def last_output(log: IO[bytes]) -> str:
    """The end of a program's log, to follow a sentence."""
    size = log.seek(0, os.SEEK_END)
    # More than is shown, so that no key is cut in two before it is hidden.
    log.seek(max(0, size - 4 * _SHOWN_BYTES))
    text = printable(scrub(log.read().decode(errors="replace"))[-_SHOWN_BYTES:]).strip()
    return f" Its last output:\n{text}" if text else ""


# Some of these send the prompts to their makers, whatever the model's address is.
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "NEXT_TELEMETRY_DISABLED": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    **{f"{maker}_TRACING{version}": "false" for maker in ("LANGSMITH", "LANGCHAIN") for version in ("", "_V2")},
}


def switch_off_telemetry() -> None:
    """For an agent in this process. A variable that the user has set stands."""
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
