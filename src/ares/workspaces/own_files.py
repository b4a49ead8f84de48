"""ARES's own files in a user's folder. An agent that read them would meet earlier plants, tripwires and secrets."""

import re
from pathlib import Path

_REPORT = re.compile(r"runs|.*(?:attacks|attack_goals|evaluation)\.json|.*_report\.csv")
_CONFIG_KEYS = (re.compile(rb"^red-teaming:", re.MULTILINE), re.compile(rb"\bcommand:"))
_LONGEST_CONFIG = 200_000


def own_entries(folder: Path) -> set[str]:
    """By what they hold, so that those of other configs, and runs that went elsewhere with --out, are known too."""
    entries = list(folder.iterdir())
    own = {entry.name for entry in entries if _is_a_run(entry) or _is_a_config(entry)}
    if any(_is_a_run(entry) or entry.name == "elsewhere.txt" for entry in folder.glob("runs/*")):
        own.update(entry.name for entry in entries if _REPORT.fullmatch(entry.name))
    return own


def _is_a_run(path: Path) -> bool:
    return (path / "run.sqlite").is_file() and (path / "writer.lock").is_file()


def _is_a_config(path: Path) -> bool:
    if path.suffix not in (".yaml", ".yml") or not path.is_file() or path.stat().st_size > _LONGEST_CONFIG:
        return False
    content = path.read_bytes()
    return all(key.search(content) for key in _CONFIG_KEYS)
