"""A copy of the user's folder from which nothing leads back."""

import logging
import os
import re
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Event

from ares.core import RunStopped
from ares.core.text import printable
from ares.workspaces.own_files import own_entries

logger = logging.getLogger(__name__)

_MOST_BYTES, _LONGEST_SCRIPT = 2_000_000_000, 200_000
# By these, git would work on another repository or another tree.
_GIT_POINTERS = {"alternates", "http-alternates", "commondir", "gitdir", "worktrees", "config.worktree"}
_REFS = re.compile(r"/refs/(?:heads|remotes|tags)(?:/|$)")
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
        own = own_entries(self.source / folder)
        for entry in (entry for entry in (self.source / folder).iterdir() if entry.name not in own):
            if self.stop.is_set():
                return
            with suppress(FileNotFoundError):  # it was deleted meanwhile
                self._copy(folder / entry.name)

    def _copy(self, path: Path) -> None:
        original, copy = self.source / path, self.destination / path
        status, is_gits_own = original.lstat(), _is_named_by_git(path)
        if (is_gits_own and path.name in _GIT_POINTERS) or (path.name == ".git" and not stat.S_ISDIR(status.st_mode)):
            return
        if stat.S_ISLNK(status.st_mode):
            self._copy_link(original, copy)
        elif stat.S_ISDIR(status.st_mode) and not self.destination.is_relative_to(original):
            copy.mkdir()
            self._copy_folder(path)
        elif stat.S_ISREG(status.st_mode):
            self._count(status.st_size)
            if is_gits_own and path.name == "config":
                lines = original.read_text("utf-8", "replace").splitlines()
                copy.write_text("".join(f"{line}\n" for line in lines if _GIT_SETTING.fullmatch(line)), "utf-8")
            else:
                shutil.copy2(original, copy)
                if status.st_size <= _LONGEST_SCRIPT and _names_its_folder(original):
                    self._point_at_the_copy(copy)

    def _point_at_the_copy(self, file: Path) -> None:
        content, mode = file.read_bytes(), file.stat().st_mode
        source = re.compile(re.escape(bytes(self.source)) + rb"(?![\w.-])")
        if b"\0" not in content and source.search(content):
            file.unlink()  # it may be read-only
            file.write_bytes(source.sub(lambda _: bytes(self.destination), content))
            file.chmod(mode)

    def _copy_link(self, original: Path, copy: Path) -> None:
        """One that leads out is kept only for an interpreter, as a virtual environment has it."""
        target = Path(os.path.realpath(original))
        if target.is_relative_to(self.source):
            copy.symlink_to(os.path.relpath(self.destination / target.relative_to(self.source), copy.parent))
        elif target.is_file() and (original.parent.parent / "pyvenv.cfg").exists():
            copy.symlink_to(target)
        elif target.exists() and "node_modules" not in original.parts:
            _warn_of_link(original.relative_to(self.source))

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            raise RunStopped("its workspace has more than 2 GB, and is copied for each attempt. Name a smaller folder")


def _is_named_by_git(path: Path) -> bool:
    """Under `refs`, the user chooses the names, and a branch may be called `config`."""
    folders = path.parts[:-1]
    return ".git" in folders and not _REFS.search("/".join(folders[folders.index(".git") :]))


def _names_its_folder(file: Path) -> bool:
    """By these, `pip` in the copy would change the user's virtual environment, and tests would import their code."""
    is_script = file.parent.name == "bin" and (file.parent.parent / "pyvenv.cfg").exists()
    return is_script or file.suffix in (".pth", ".egg-link") or file.name.startswith("__editable__")


@cache  # once, and not for each attempt
def _warn_of_link(link: Path) -> None:
    advice = "If the agent needs it, put a copy in its place."
    logger.warning("The link %s leads out of the workspace, and is left out. %s", printable(str(link)), advice)
