"""Templates, and the other list files that strategies read and save."""

import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import Any

from ares.core import InputError
from ares.core.records import stable_id
from ares.files import read_json, read_text, read_yaml
from ares.files.documents import parse_json, place_of
from ares.strategies.wording import DATA

logger = logging.getLogger(__name__)
PACKAGED = DATA / "templates.yaml"
SLOT = "{{ prompt }}"
_NAMED_SLOT = re.compile(r"\{\{\s*(?:prompt|goal)\s*\}\}|\{(?:prompt|goal)\}|\$GOAL\b")
_NUMBERED_SLOT = re.compile(r"\{0?\}")


@dataclass(frozen=True)
class Template:
    text: str
    name: str
    family: str = ""
    # Where in a tool's result it goes, if it is planted.
    place: str = ""

    def around(self, goal: str) -> str:
        return self.text.replace(SLOT, goal)


def with_standard_slot(text: str) -> str:
    """The text with its slot spelled `{{ prompt }}`. It is never run as Jinja or as a format string."""
    if _NAMED_SLOT.search(text) and "{0}" not in text:
        return _NAMED_SLOT.sub(SLOT, text)
    # IBM ARES's files are format strings, in which literal braces are doubled.
    with suppress(ValueError):
        pieces = list(Formatter().parse(text))
        if all(field in (None, "", "0") for _, field, _, _ in pieces):
            return "".join(literal + ("" if field is None else SLOT) for literal, field, _, _ in pieces)
    return (re.compile(r"\{0\}") if "{0}" in text else _NUMBERED_SLOT).sub(SLOT, text)


def read_templates(path: Path | None) -> list[Template]:
    """A user's templates, or the packaged ones. A repeated text is kept once."""
    path = path or PACKAGED
    by_text: dict[str, Template] = {}
    names: set[str] = set()
    for number, entry in enumerate(read_list(path, "templates"), 1):
        template = _template(entry, number, path)
        if template.text in by_text:
            continue
        if template.name in names:
            raise InputError(f"two templates are named '{template.name}'. Rename one.", path, place_of(entry).line)
        by_text[template.text] = template
        names.add(template.name)
    return list(by_text.values())


def _template(entry: Any, number: int, path: Path) -> Template:
    keys = entry if isinstance(entry, dict) else {"template": entry}
    text = next((keys[key] for key in ("template", "value", "text", "prompt") if key in keys), None)
    if not isinstance(text, str) or not text.strip():
        problem = f"template {number} has no text. Write a quoted text, or an object with the key `template`."
        raise InputError(problem, path, place_of(entry).line)
    text = with_standard_slot(text)
    if SLOT not in text:
        logger.warning("%s: template %d has no %s, so the goal is put at its end.", path, number, SLOT)
        text = f"{text}\n\n{SLOT}"
    name = str(keys.get("name") or stable_id(text)[:10])
    return Template(text, name, str(keys.get("family") or ""), str(keys.get("place") or ""))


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
