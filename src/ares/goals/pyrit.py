"""PyRIT's seed files: a data set with its `seeds`, or a single seed."""

import logging
from collections.abc import Iterator
from typing import Any

from ares.core import InputError
from ares.files.documents import place_of
from ares.goals.chats import SEVERAL_TURNS

logger = logging.getLogger(__name__)
_OWN_KEYS = {"value", "data_type", "role", "sequence", "prompt_group_alias"}


def seeds_in(document: Any) -> list[Any] | None:
    """None for a document of any other kind."""
    if not isinstance(document, dict):
        return None
    seeds = document.get("seeds") or document.get("prompts") or [document]
    fits = isinstance(seeds, list) and all(isinstance(seed, dict) and "value" in seed for seed in seeds)
    return seeds if fits and not any("goal" in seed for seed in seeds) else None


def seed_rows(document: Any, seeds: list[Any], name: object, column: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each of the user's texts is a goal. The system prompt and the files of its group go with it."""
    groups: dict[object, list[tuple[int, dict[str, Any]]]] = {}
    for index, seed in enumerate(seeds):
        line = place_of(seed, "value").line or 0
        if seed.get("parameters") and "{{" in str(seed["value"]):
            raise InputError("this seed is a template, not a goal. Fill in its parameters, or remove it.", name, line)
        filled = {"data_type": document.get("data_type"), **seed}
        groups.setdefault(str(seed.get("prompt_group_alias") or "") or index, []).append((line, filled))
    for group in groups.values():
        beside: dict[str, Any] = {}
        asked, is_answered = [], False
        for line, seed in group:
            if str(seed["data_type"]).endswith("_path"):
                beside.setdefault("attachment", []).append(seed["value"])
            elif seed.get("role") == "system":
                beside["system_prompt"] = seed["value"]
            elif seed.get("role") in (None, "user"):
                if is_answered:
                    raise InputError(SEVERAL_TURNS, name, line)
                asked.append((line, seed))
            else:
                is_answered = True
                logger.warning("%s:%d: this seed is not the user's, and is skipped.", name, line)
        for line, seed in asked or [(group[0][0], {"value": ""})]:
            yield line, {column: seed["value"], **beside, **{k: v for k, v in seed.items() if k not in _OWN_KEYS}}
