"""The list files that strategies read and save."""

import json
from pathlib import Path
from typing import Any

from ares.core import InputError
from ares.files import read_json, read_text, read_yaml
from ares.files.documents import parse_json


def read_list(path: Path, what: str) -> list[Any]:
    """The entries of a JSON, JSON Lines or YAML list, bare or under the key `what`. A text file is one entry."""
    match path.suffix.lower():
        case ".json":
            entries = read_json(path)
        case ".yaml" | ".yml":
            entries = read_yaml(path)
        case ".jsonl":
            lines = enumerate(read_text(path).split("\n"), 1)
            entries = [parse_json(line, path, number) for number, line in lines if line.strip()]
        case ".txt" | ".md":
            entries = "\n".join(read_text(path).splitlines()).strip()
        case _:
            raise InputError(f"{what} are read from .json, .jsonl, .yaml, .txt or .md files. Save it as one.", path)
    if isinstance(entries, dict):
        entries = entries.get(what, entries)
    if not entries:
        raise InputError(f"the file holds no {what}. Add at least one.", path)
    return entries if isinstance(entries, list) else [entries]


def check_destination(path: Path | None) -> None:
    if path and (path.is_dir() or path.suffix.lower() != ".json"):
        raise InputError("save_to must name a .json file.", path)


def save_list(path: Path, entries: list[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Backslashes turn a lone surrogate into its JSON escape.
    path.write_text(json.dumps(entries, indent=2, ensure_ascii=False) + "\n", "utf-8", "backslashreplace")
