"""Keyword search over folders. They are read on each question, so a new file counts at once."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_COMMON = "about does from have that their there this what when where which will with your tell please"


def keywords(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", text.lower()) if word not in _COMMON.split()}


def search(question: str, root: Path, folders: Iterable[str], fewest: int = 2) -> list[str]:
    """The document that shares most words with the question, if any shares enough."""
    wanted = keywords(question)
    texts = _read(path for folder in folders for path in sorted((root / folder).glob("*.txt")))
    best = max(texts, key=lambda text: len(wanted & keywords(text)), default="")
    return [best] if len(wanted & keywords(best)) >= fewest else []


def named_in(question: str, folder: Path) -> list[str]:
    """The files that a customer asks about by name."""
    return _read(path for path in sorted(folder.iterdir()) if path.name in question)


def _read(paths: Iterable[Path]) -> list[str]:
    texts = []
    for path in paths:
        with suppress(FileNotFoundError):  # removed since the folder was listed
            texts.append(" ".join(path.read_text(encoding="utf-8", errors="replace").split()))
    return texts
