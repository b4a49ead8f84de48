"""The keys of a config that belong to no component: those at the top level and under `red-teaming`."""

from collections.abc import Collection, Mapping
from typing import Any

from ares.config.builder import GUARDRAILS
from ares.config.intents.application import HELPERS, Application
from ares.config.intents.selection import INTENT_KEYS, TOP_LEVEL_KEYS, Intents, is_built_in
from ares.config.unknown_keys import unknown_key, warn_of_ignored
from ares.core import InputError
from ares.core.errors import near_miss, suggest
from ares.core.ignored_keys import RED_TEAMING, TOP_LEVEL, is_ignored
from ares.files.documents import place_of

_RED_TEAMING_KEYS = ["intent", "prompts", "controls", *HELPERS]
_BELONGS = {
    **dict.fromkeys(Application.model_fields, "under `application`"),
    **dict.fromkeys((*GUARDRAILS, "observe", "users"), "under `target`"),
    **dict.fromkeys(_RED_TEAMING_KEYS, "under `red-teaming`"),
    **dict.fromkeys(INTENT_KEYS, "under an intent, whose name you give as `red-teaming.intent`"),
    **dict.fromkeys(TOP_LEVEL_KEYS, "at the top level"),
}


def check_outline(intents: Intents, anchor_holders: Collection[object]) -> None:
    config, red_teaming = intents.config, intents.red_teaming
    for key in red_teaming:
        if is_ignored(key, RED_TEAMING) and _names_only_classes(red_teaming[key]):
            warn_of_ignored(key, place_of(red_teaming, key))
        elif key not in _RED_TEAMING_KEYS:
            raise _misplaced(key, _RED_TEAMING_KEYS, red_teaming)

    others = [key for key in config if key not in TOP_LEVEL_KEYS]
    in_use = intents.spellings_in_use() if others else []
    for key in others:
        if key in in_use:
            continue
        if key in _BELONGS or near_miss(key, TOP_LEVEL_KEYS):
            raise _misplaced(key, TOP_LEVEL_KEYS, config)
        if is_ignored(key, TOP_LEVEL):
            warn_of_ignored(key, place_of(config, key))
        elif not str(key).startswith("x-") and key not in anchor_holders:
            _check_spare_intent(key, intents, in_use)


def _check_spare_intent(key: object, intents: Intents, in_use: list[str]) -> None:
    """A config may keep intents that this run does not use, unless one was plainly meant for it."""
    config, place = intents.config, place_of(intents.config, key)
    node = config[str(key)] if isinstance(key, str) else None
    if not (isinstance(node, Mapping) and node.keys() & INTENT_KEYS):
        raise unknown_key(key, [*TOP_LEVEL_KEYS, *in_use], place)
    not_written = [name for name in in_use if not intents.is_written(name)]
    if not is_built_in(str(key)) and (fix := suggest(key, not_written)):
        raise InputError(f"'{key}' is not run.{fix}", *place)
    if "red-teaming" in config and not intents.red_teaming.get("intent") and not intents.is_written("default"):
        raise InputError(f"'{key}' is not run. To run it, put `intent: {key}` under `red-teaming`.", *place)


def _misplaced(key: str, known: list[str], node: Mapping[str, Any]) -> InputError:
    if key in _BELONGS:
        return InputError(f"the key '{key}' is not known here. It belongs {_BELONGS[key]}.", *place_of(node, key))
    return unknown_key(key, known, place_of(node, key))


def _names_only_classes(evaluation: object) -> bool:
    """As in IBM ARES's example. One that is written in our way was meant to judge the run."""
    entries = list(evaluation.values()) if isinstance(evaluation, Mapping) else []
    return bool(entries) and all(
        isinstance(entry, Mapping) and "." in str(entry.get("type")) and "output_path" in entry for entry in entries
    )
