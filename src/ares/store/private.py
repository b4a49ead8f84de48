"""A run's files are for their owner only. A run may have come from elsewhere, so no link in it is followed."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from ares.core import InputError

_OWNER_ONLY = 0o600


def refuse_link(path: Path) -> None:
    if path.is_symlink():
        raise InputError("this is a link, and ARES follows none when it writes into a run. Remove it.", path)


def prepare_database(path: Path) -> Path:
    """For SQLite to open. The files that it keeps beside this one get the same permissions."""
    for suffix in ("", "-wal", "-shm", "-journal"):
        refuse_link(path.with_name(path.name + suffix))
    # Closing a file that is open elsewhere in this process would drop SQLite's lock on it.
    if not path.exists():
        path.touch(_OWNER_ONLY)
    elif path.stat().st_mode & 0o077:
        with suppress(PermissionError):
            path.chmod(_OWNER_ONLY)
    return path


def create(path: Path, errors: str = "strict") -> TextIO:
    """A new file in place of whatever had its name."""
    path.unlink(missing_ok=True)
    return open(
        path, "x", encoding="utf-8", errors=errors, newline="", opener=lambda at, how: os.open(at, how, _OWNER_ONLY)
    )


def create_output(path: Path, run: Path) -> TextIO:
    """A report: private inside the run's folder, and as the user asked anywhere else."""
    way = [path.absolute(), *path.absolute().parents]
    depth = next((n for n in reversed(range(1, len(way))) if way[n].resolve() == run.resolve()), 0)
    if depth and ".." in way[0].relative_to(way[depth]).parts:
        depth = 0
    for folder in way[1:depth]:
        refuse_link(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    return create(path) if depth else path.open("w", encoding="utf-8", newline="")
