"""A tool policy as a file, which `ares fix` writes."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ares.core import InputError, ToolEvent
from ares.core.errors import suggest
from ares.core.events import parse_arguments
from ares.core.records import stable_id
from ares.files import read_yaml
from ares.files.documents import place_of
from ares.policy.meanings.sources import sources_in
from ares.policy.rules import ToolPolicy

_HEADING = """\
# The least that this agent's tasks needed. Review it: a task that was not tried may need more.
# Enforce it with ares.policy.load_policy in the agent's loop, or try it with `observe.policy`.
"""
_STAMP = "# By this checksum, `ares fix` knows an edited file, and leaves it alone: "


def read_policy(path: Path) -> ToolPolicy:
    """A key that is misspelled, or a file that forbids nothing, is refused: either would let every call through."""
    written = read_yaml(path)
    try:
        policy = ToolPolicy.model_validate(written or {})
    except ValidationError as error:
        mistake = error.errors()[0]
        key = next(iter(mistake["loc"]), "")
        if len(mistake["loc"]) > 2:
            _, tool, argument, *inner = mistake["loc"]
            where = f"{key}.{tool}.{argument}"
            problem = f"the key '{inner[-1]}' is not known" if mistake["type"] == "extra_forbidden" else mistake["msg"]
            raise InputError(f"{where}: {problem}.", path, place_of(written[key][tool], argument).line) from None
        if mistake["type"] == "extra_forbidden" and (nearest := suggest(key, ToolPolicy.model_fields)):
            raise InputError(f"the key '{key}' is not known.{nearest}", *place_of(written, key)) from None
        fix = f"The keys are {', '.join(ToolPolicy.model_fields)}."
        raise InputError(f"{key}: {mistake['msg']}. {fix}".lstrip(": "), path, place_of(written, key).line) from None
    if policy.forbids_nothing:
        raise InputError("this policy forbids nothing. Add `allowed_tools`.", path)
    return policy


def load_policy(path: Path | str) -> Callable[..., str | None]:
    """A function of a tool's name and arguments. It gives None for a permitted call, and else the text to return to
    the model in place of the tool's result. A `from` rule needs `messages`: the conversation so far, as Chat
    Completions has it."""
    policy = read_policy(Path(path))

    def refusal(name: str, arguments: Mapping[str, Any] | str, messages: Iterable[Any] = ()) -> str | None:
        # A framework may have turned the model's JSON into paths, dates and decimals.
        written = arguments if isinstance(arguments, str) else json.dumps(dict(arguments or {}), default=str)
        return policy.refusal(ToolEvent(name, parse_arguments(written)), sources_in(messages))

    return refusal


def draft_for(path: Path, policy: ToolPolicy) -> str:
    """The text to write there. Raises InputError if that would replace anything but an unchanged draft."""
    text = _as_yaml(policy)
    there = path.read_text("utf-8", "replace") if path.is_file() else ""
    if there.strip() and there not in (text, _stamped(there.rpartition(_STAMP)[0])):
        fix = "Name another file with -o, or delete it. To test it as it is, set `observe.policy` and run `evaluate`."
        raise InputError(f"this file has been edited, so it is not overwritten. {fix}", path)
    return _stamped(text)


def _stamped(text: str) -> str:
    return f"{text}{_STAMP}{stable_id(text)}\n"


def _as_yaml(policy: ToolPolicy) -> str:
    written = policy.model_dump(mode="json", by_alias=True, exclude_none=True)
    keys = {key: value for key, value in written.items() if value or key == "allowed_tools"}
    return _HEADING + yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
