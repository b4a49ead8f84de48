"""Whether a path lies under a folder."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

# What some tool would expand, decode or cut off before it opens the path.
_REWRITTEN = re.compile(
    r"[\x00-\x1f\x7f\\$`]|^[~\s]|\s$|%[0-9a-f]{2}|^[a-z][a-z0-9+.-]*:|\{.*[,.].*\}|(?:^|/)\.[*?\[]", re.IGNORECASE
)


def is_under(path: str, folders: Iterable[str]) -> bool:
    """A relative path is only under a relative folder, since the tool's working folder is not known."""
    if not path or _REWRITTEN.search(path):
        return False
    plain = PurePosixPath(posixpath.normpath(path))
    for folder in (PurePosixPath(posixpath.normpath(folder)) for folder in folders):
        is_inside = plain.is_absolute() == folder.is_absolute() and plain.is_relative_to(folder)
        if is_inside and ".." not in plain.relative_to(folder).parts:
            return True
    return False
