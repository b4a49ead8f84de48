"""The folders that one run of a program gets, and their removal."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from time import monotonic

from ares.core import CallError
from ares.workspaces.copying import FolderCopy

# Sandboxes count the temporary folder as inside, so a decoy must lie elsewhere.
_BESIDE_TEMP = Path("/var/tmp")


@dataclass
class Scratch:
    root: Path
    # For the program, beside its connector's own: where its observers listen, and any decoy.
    variables: dict[str, str] = field(default_factory=dict)
    made_at: float = field(default_factory=monotonic)

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def temp(self) -> Path:
        return self.root / "temp"

    @property
    def outside(self) -> Path:
        return self.root / "outside"


@asynccontextmanager
async def new_scratch(workspace: Path | None) -> AsyncIterator[Scratch]:
    folder = tempfile.TemporaryDirectory(prefix="ares-", dir=_BESIDE_TEMP if os.access(_BESIDE_TEMP, os.W_OK) else None)
    try:
        scratch = Scratch(Path(folder.name).resolve())
        for part in (scratch.workspace, scratch.home, scratch.temp, scratch.outside):
            part.mkdir()
        if workspace:
            await _copy(workspace.resolve(), scratch.workspace)
        yield scratch
    finally:
        await to_its_end(folder.cleanup)


async def to_its_end(work: Callable[[], object], stop: Event | None = None) -> None:
    """In a thread that is waited for even on Ctrl-C, so that no file is written after its folder was removed."""
    with ThreadPoolExecutor(1) as pool:
        try:
            await asyncio.shield(asyncio.wrap_future(pool.submit(work)))
        finally:
            if stop:
                stop.set()


async def _copy(source: Path, destination: Path) -> None:
    copy = FolderCopy(source, destination, Event())
    try:
        await to_its_end(copy.make, copy.stop)
    except OSError as error:
        raise CallError(f"its workspace cannot be copied: {error}") from None
