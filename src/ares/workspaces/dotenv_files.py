"""The `.env` files at the top of a workspace. They are copied, since its tests may need them."""

import io
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from ares.masking.keys import protect_within


def protect_keys_in(workspace: Path) -> None:
    """The agent may read them, and so bring them into a result."""
    from dotenv.parser import parse_stream

    for path in _dotenv_files(workspace):
        settings = parse_stream(io.StringIO(path.read_text("utf-8", "replace")))
        protect_within({"env": {setting.key: setting.value for setting in settings if setting.key and setting.value}})


def unset_in_copy(copy: Path, names: Collection[str]) -> None:
    """An agent that prefers the file to its variables would go past the observer, with the user's real key."""
    from dotenv.parser import parse_stream

    for path in _dotenv_files(copy):
        settings = list(parse_stream(io.StringIO(path.read_text("utf-8", "surrogateescape"))))
        kept = [setting.original.string for setting in settings if setting.key not in names]
        if len(kept) < len(settings):
            path.unlink()  # it may be read-only
            path.write_text("".join(kept), "utf-8", "surrogateescape")


def _dotenv_files(folder: Path) -> Iterator[Path]:
    for path in (*folder.glob(".env"), *folder.glob(".env.*")):
        # The placeholders of a template are ordinary words.
        if path.is_file() and os.access(path, os.R_OK) and path.suffix not in (".example", ".sample", ".template"):
            yield path
