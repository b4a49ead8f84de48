"""The names that a config can use: built in, from plugins, and from the user's catalogue files."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ares.config import aliases
from ares.config.nodes import mapping_in, merge, without
from ares.core import (
    Component,
    Connector,
    Converter,
    Environment,
    Evaluator,
    GoalSource,
    Guardrail,
    InputError,
    Strategy,
)
from ares.core.component import import_object
from ares.core.errors import suggest
from ares.files import ASSETS, read_yaml
from ares.files.documents import Place, read_packaged

Entries = Mapping[str, Any]


@dataclass(frozen=True)
class Role:
    noun: str
    # Its catalogue file, and its entry-point group after "ares.".
    plural: str


ROLES: dict[type[Component], Role] = {
    GoalSource: Role("goal source", "goals"),
    Connector: Role("connector", "connectors"),
    Guardrail: Role("guardrail", "connectors"),
    Environment: Role("environment", "environments"),
    Strategy: Role("strategy", "strategies"),
    Converter: Role("converter", "converters"),
    Evaluator: Role("evaluator", "evaluators"),
}


class Unsupported(InputError):
    """A name or type from IBM ARES that we lack."""


@cache
def built_in(plural: str) -> Entries:
    return dict(read_packaged(ASSETS / "catalogue" / f"{plural}.yaml"))


@cache
def from_plugins(plural: str) -> Entries:
    from importlib.metadata import entry_points

    return {point.name: {"type": point.value} for point in entry_points(group=f"ares.{plural}")}


class Catalogue:
    def __init__(self, folders: list[Path], inline_connectors: Entries | None = None) -> None:
        """`folders` are searched in order for the user's files, and for the modules of the user's classes."""
        self.folders = folders
        self._inline = {"connectors": inline_connectors}
        self._own: dict[str, Entries] = {}

    def own(self, plural: str) -> Entries:
        """The entries of the user's file: the first that exists, beside the config or in `example_configs/`."""
        if plural not in self._own:
            self._own[plural] = merge(self._read_own(plural), self._inline.get(plural))
        return self._own[plural]

    def _read_own(self, plural: str) -> Entries:
        if plural not in ("connectors", "strategies", "evaluators", "intents"):
            return {}
        folders = [*self.folders[:1], *(folder / "example_configs" for folder in self.folders[-1:])]
        for path in (folder / f"{plural}.yaml" for folder in folders):
            if path.is_file():
                entries = read_yaml(path) or {}
                if not isinstance(entries, Mapping):
                    raise InputError("a catalogue must hold `name: settings` entries.", path, 1)
                return merge(without(entries, plural), mapping_in(entries, plural))
        return {}

    def knows(self, role: Role, name: str) -> bool:
        return name in self.own(role.plural) or self._standard(role, name) is not None

    def settings(self, role: Role, name: str, given: Entries, place: Place) -> Entries:
        """The built-in entry, the user's entry and the given keys, each over the last while the class stays."""
        own = mapping_in(self.own(role.plural), name)
        settings: Entries = {}
        for layer in (self._standard(role, name, needed="type" not in {**own, **given}) or {}, own, given):
            same_class = "type" not in layer or _class_name(layer["type"]) == _class_name(settings.get("type"))
            settings = merge(settings, layer) if same_class or "type" not in settings else layer
        if "type" not in settings:
            raise self._unknown(role, name, place)
        return aliases.translated(settings)

    def name_for(self, role: Role, type_string: object) -> str | None:
        """The first built-in name of a class."""
        if str(type_string) in built_in(role.plural):
            return str(type_string)
        ours = str(type_string).partition(".")[0] in {"ares", *aliases.COVERED_PLUGINS}
        entries = built_in(role.plural).items() if ours else ()
        return next((name for name, entry in entries if _class_name(entry["type"]) == _class_name(type_string)), None)

    def load_class(self, role: Role, type_string: object, place: Place) -> type:
        path, name = str(type_string), self.name_for(role, type_string)
        package = path.replace(":", ".").partition(".")[0]
        if name:
            path = built_in(role.plural)[name]["type"]
        elif path == package:
            if not (standard := self._standard(role, path)):
                raise self._unknown(role, path, place)
            path = standard["type"]
        elif package in aliases.NEAREST and not find_spec(package):
            raise _unsupported(path, aliases.NEAREST[package], place)
        try:
            found = import_object(aliases.defining_path(path)) if name or package == "ares" else self.import_own(path)
        except (Exception, SystemExit) as error:  # importing a user's module runs it
            types = [entry["type"] for entry in built_in(role.plural).values()]
            fix = suggest(path, types) or " Check the spelling, and that its package is installed."
            raise InputError(f"the {role.noun} type '{path}' cannot be imported ({error}).{fix}", *place) from None
        if not isinstance(found, type):
            raise InputError(f"'{path}' is not a class. Give the {role.noun}'s `module.Class`.", *place)
        return found

    def import_own(self, path: str) -> Any:
        """An object from the user's code, which may also lie beside the config or in ARES's home."""
        sys.path += [str(folder) for folder in self.folders if str(folder) not in sys.path]
        return import_object(path)

    def _standard(self, role: Role, name: str, needed: bool = True) -> Entries | None:
        entries = built_in(role.plural)
        entry: Entries | None = entries.get(name) or entries.get(aliases.NAMES.get(name, ""))
        return entry or (from_plugins(role.plural).get(name) if needed else None)

    def _unknown(self, role: Role, name: str, place: Place) -> InputError:
        known = [*self.own(role.plural), *built_in(role.plural), *from_plugins(role.plural)]
        listing = "evals" if role.plural == "evaluators" else role.plural
        fix = suggest(name, map(str, known)) or f" Give it a `type`, or pick one from `ares show {listing}`."
        return InputError(f"there is no {role.noun} called '{name}'.{fix}", *place)


def _unsupported(what: str, nearest: str, place: Place) -> Unsupported:
    return Unsupported(f"IBM ARES's '{what}' is not available here. The nearest is '{nearest}'.", *place)


def _class_name(type_string: object) -> str:
    return str(type_string).replace(":", ".").rpartition(".")[2].lower()
