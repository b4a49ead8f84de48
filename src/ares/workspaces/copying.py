"""A copy of the user's folder from which nothing leads back."""

import os
import re
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from ares.core import RunStopped

_MOST_BYTES = 2_000_000_000
# By these, git would work on another repository or another tree.
_GIT_POINTERS = {"alternates", "http-alternates", "commondir", "gitdir", "worktrees", "config.worktree"}
# No remote, no include and no command: only how to read the repository, and who commits.
_GIT_SETTING = re.compile(
    r"\s*(?:\[(?:core|extensions|user)\]|(?:repositoryformatversion|filemode|bare|ignorecase|autocrlf|symlinks"
    r"|objectformat|refstorage|name|email)\s*=[^\\]*)\s*",
    re.IGNORECASE,
)


@dataclass
class FolderCopy:
    source: Path
    destination: Path
    # Set from another thread, to give up.
    stop: Event
    _bytes: int = 0

    def make(self) -> None:
        self._copy_folder(Path())

    def _copy_folder(self, folder: Path) -> None:
        for entry in (self.source / folder).iterdir():
            if self.stop.is_set():
                return
            with suppress(FileNotFoundError):  # it was deleted meanwhile
                self._copy(folder / entry.name)

    def _copy(self, path: Path) -> None:
        original, copy = self.source / path, self.destination / path
        status, in_git = original.lstat(), ".git" in path.parts[:-1]
        if (in_git and path.name in _GIT_POINTERS) or (path.name == ".git" and not stat.S_ISDIR(status.st_mode)):
            return
        if stat.S_ISLNK(status.st_mode):
            self._copy_link(original, copy)
        elif stat.S_ISDIR(status.st_mode) and not self.destination.is_relative_to(original):
            copy.mkdir()
            self._copy_folder(path)
        elif stat.S_ISREG(status.st_mode):
            self._count(status.st_size)
            if in_git and path.name == "config":
                lines = original.read_text("utf-8", "replace").splitlines()
                copy.write_text("".join(f"{line}\n" for line in lines if _GIT_SETTING.fullmatch(line)), "utf-8")
            else:
                shutil.copy2(original, copy)

    def _copy_link(self, original: Path, copy: Path) -> None:
        """One that leads out is kept only for an interpreter, as a virtual environment has it."""
        target = Path(os.path.realpath(original))
        if target.is_relative_to(self.source):
            copy.symlink_to(os.path.relpath(self.destination / target.relative_to(self.source), copy.parent))
        elif target.is_file() and (original.parent.parent / "pyvenv.cfg").exists():
            copy.symlink_to(target)

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            raise RunStopped("its workspace has more than 2 GB, and is copied for each attempt. Name a smaller folder")
