"""Starting the application under test, and ending it with all that it has started."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import Field
from yarl import URL

from ares.core import InputError, Settings
from ares.files import InputPath
from ares.masking.keys import protect_within
from ares.wire.programs import NO_TELEMETRY, GroupGuard, last_output, with_our_python

_GRACE_SECONDS = 5


class Launch(Settings):
    command: str | list[str] = Field(min_length=1)
    """A command line for the shell, or a program and its arguments. It must stay in the foreground."""
    folder: InputPath | None = None
    """Where it runs. By default, the config's folder."""
    env: dict[str, str] = Field({}, repr=False)
    """Further environment variables."""
    timeout: float = Field(120, gt=0)
    """Seconds in which the target's address must answer."""

    async def run(self, variables: Mapping[str, str], address: str) -> "LaunchedProcess":
        """Returns once something listens at the address, if the target has one."""
        url = URL(address) if address else None
        if url and await _answers(url):
            raise InputError(
                f"something already answers at {url.origin()}, so `start` would not launch what is tested. "
                "End that program, or remove `start`."
            )
        application = self._spawn(variables)
        try:
            async with asyncio.timeout(self.timeout):
                while url and not await _answers(url):
                    if why := application.death():
                        raise InputError(why)
                    await asyncio.sleep(0.05)
        except BaseException as error:
            output = last_output(application.log)
            await application.end()
            if isinstance(error, TimeoutError) and url:
                raise InputError(
                    f"nothing answers at {url.origin()}, {self.timeout:g} s after `start`. "
                    f"Check the target's port, or raise `timeout` under `start`.{output}"
                ) from None
            raise
        return application

    def _spawn(self, variables: Mapping[str, str]) -> "LaunchedProcess":
        theirs = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        direct = f"{theirs},127.0.0.1,localhost" if theirs else "127.0.0.1,localhost"
        bypass = {} if direct.startswith("*,") else {"NO_PROXY": direct, "no_proxy": direct}
        path = with_our_python()
        inherited = {name: value for name, value in os.environ.items() if name.endswith("_API_KEY")}
        protect_within({"command": self.command, "env": self.env, **inherited})
        log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            process = subprocess.Popen(
                self.command,
                shell=isinstance(self.command, str),
                cwd=self.folder or Path.cwd(),
                env={**os.environ, **NO_TELEMETRY, **bypass, **path, "PYTHONUNBUFFERED": "1", **variables, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            log.close()
            raise InputError(f"`start` cannot run its command: {error}.") from None
        return LaunchedProcess(process, log, GroupGuard(process.pid))


@dataclass
class LaunchedProcess:
    process: subprocess.Popen[bytes]
    log: IO[bytes]
    guard: GroupGuard

    def death(self) -> str | None:
        """What to tell the user, if it has ended."""
        if (status := self.process.poll()) is None:
            return None
        return f"the application that `start` launched has ended with status {status}.{last_output(self.log)}"

    async def end(self) -> None:
        try:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    await asyncio.to_thread(self.process.wait, _GRACE_SECONDS)
        finally:
            self.guard.kill()
            self.process.wait()
            self.log.close()


async def _answers(url: URL) -> bool:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(url.host, url.port), 2)
    except OSError:
        return False
    writer.close()
    return True
