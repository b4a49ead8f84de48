"""From an intent's name to its node, with the user's keys merged over the built-in ones, and on to its suites."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ares.config.builder import Builder, Entry
from ares.config.intents.application import Facts
from ares.config.intents.suites import Suites
from ares.config.nodes import mapping_in, merge, without
from ares.config.plan import Suite
from ares.config.unknown_keys import unknown_key, warn_of_ignored
from ares.core import InputError
from ares.core.errors import suggest
from ares.core.ignored_keys import INTENT, is_ignored
from ares.files import ASSETS
from ares.files.documents import Node, place_of, read_packaged
from ares.files.frameworks import NAMES, framework, named_in_2025
from ares.store import Untested

INTENT_KEYS = [
    "description",
    "report_path",
    "goal",
    "strategy",
    "evaluation",
    "about",
    "checks",
    "includes",
    "framework",
]
TOP_LEVEL_KEYS = ["target", "targets", "red-teaming", "application", "connectors", "ray"]
_ABOUT_KEYS = ["title", "weakness", "owasp", "atlas", "severity", "fix"]
_YEAR = ":2025"


def built_in_intents() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ASSETS / "intents").glob("*.yaml"))}


@cache
def _built_in(name: str) -> Mapping[str, Any]:
    if name == "owasp-llm-top-10:2026":
        members = [f"{member}:2026" for member in _built_in("owasp-llm-top-10")["includes"]]
        return {"description": "All ten entries of the 2026 edition, in one report.", "includes": members}
    if earlier := named_in_2025(name):
        return merge(_built_in(earlier), {"about": {"owasp": name.replace("owasp-llm-", "LLM")}})
    path = built_in_intents().get(name.removesuffix(_YEAR))
    return dict(read_packaged(path)) if path else {}


def is_built_in(name: str) -> bool:
    return bool(_built_in(name))


class Intents:
    def __init__(self, config: Mapping[str, Any], builder: Builder) -> None:
        self.config, self.builder = config, builder
        self._suites = Suites(config, builder, _built_in("default"))
        self.untested = self._suites.untested

    @property
    def red_teaming(self) -> Mapping[str, Any]:
        return mapping_in(self.config, "red-teaming")

    def names(self) -> list[str]:
        return _names(self.red_teaming.get("intent") or "default")

    def spellings_in_use(self) -> list[str]:
        """Each name under which a config can give keys to an intent of this run, also to one that is only included."""
        names = self.names()
        for name in names:  # it grows on the way
            if included := self.node(name).get("includes"):
                names += [member for member in _names(included) if member not in names]
        return [spelling for name in names for spelling in _spellings(name)]

    def is_written(self, name: str) -> bool:
        return self._find(name, self.config) is not None

    def report_path(self) -> Path:
        path = self.node(self.names()[0]).get("report_path") or "results"
        return self.builder.home / Path(str(path)).expanduser()

    def node(self, name: str, inherited: Mapping[str, Any] | None = None) -> Node:
        """`inherited` holds the keys of the intent that includes this one."""
        configured = self._find(name, self.config)
        listed = self._find(name, self.builder.catalogue.own("intents"))
        if configured is None and listed is None and not _built_in(name):
            raise self._unknown(name)
        own = (listed or {}) if configured is None else configured
        below = _built_in(name)
        if below and listed is not None:
            below = _given(listed)
        _check_keys(own, below)
        node = merge(below, inherited, _given(own))
        return node if node.keys() & {"checks", "includes"} else merge(_built_in("default"), node)

    def suites(self, facts: Facts) -> Iterator[Suite]:
        for name, node in self._selected().items():
            if "checks" in node:
                from ares.config.intents.checks import Checks

                yield from Checks(name, node, facts, self._suites, self.report_path() / "goals", name in self.names())
            else:
                yield self._suites.suite(name, self._suites.goals(node), node, facts.first_prompt)

    def evaluator_entries(self, name: str) -> list[Entry]:
        node = self.node(name)
        return self._suites.evaluator_entries(node) if "evaluation" in node else []

    def _selected(self) -> dict[str, Node]:
        """Each intent once, with one that includes others replaced by them."""
        selected: dict[str, Node] = {}
        opened = set()

        def select(name: str, inherited: Mapping[str, Any]) -> None:
            node = self.node(name, inherited)
            if "includes" not in node:
                is_ours = "checks" in node and _built_in(name)
                selected.setdefault(name.removesuffix(_YEAR) if is_ours else name, node)
            elif name not in opened:
                opened.add(name)
                self._note_untestable(name, node.get("framework"))
                for member in _names(node["includes"]):
                    select(member, without(node, "includes", "description", "framework"))

        for name in self.names():
            select(name, {})
        return selected

    def _note_untestable(self, intent: str, list_name: object) -> None:
        for id, entry in framework(str(list_name))["entries"].items() if list_name in NAMES else ():
            if reason := entry.get("untestable"):
                self.untested.append(Untested(intent, f"{id} {entry['name']}", f"Not testable from outside. {reason}"))

    def _find(self, name: str, nodes: Mapping[str, Any]) -> Mapping[str, Any] | None:
        for spelling in _spellings(name):
            if spelling in nodes and spelling not in TOP_LEVEL_KEYS:
                return mapping_in(nodes, spelling)
        return None

    def _unknown(self, name: str) -> InputError:
        names = (*self.config, *self.builder.catalogue.own("intents"), *built_in_intents())
        known = [str(key) for key in names if key not in TOP_LEVEL_KEYS]
        fix = suggest(name, known) or " Define it at the top level, or pick one from `ares show intents`."
        return InputError(f"there is no intent called '{name}'.{fix}", *place_of(self.red_teaming, "intent"))


def _check_keys(own: Mapping[str, Any], below: Mapping[str, Any]) -> None:
    """`below` is the intent whose keys these change."""
    for key in own:
        if is_ignored(key, INTENT):
            warn_of_ignored(key, place_of(own, key))
        elif key not in INTENT_KEYS:
            raise unknown_key(key, INTENT_KEYS, place_of(own, key))
    if own.get("framework") not in (None, *NAMES):
        raise InputError(f"`framework` must be one of: {', '.join(NAMES)}.", *place_of(own, "framework"))
    checks, known_checks = mapping_in(own, "checks"), mapping_in(below, "checks")
    for name, check in checks.items():
        if not check and known_checks and name not in known_checks:  # it would switch nothing off
            raise unknown_key(name, known_checks, place_of(checks, name))
    for holder in (own, *(check for check in checks.values() if isinstance(check, Mapping))):
        about = mapping_in(holder, "about")
        if unknown := [key for key in about if key not in _ABOUT_KEYS]:
            raise unknown_key(unknown[0], _ABOUT_KEYS, place_of(about, unknown[0]))


def _spellings(name: str) -> list[str]:
    return list(dict.fromkeys([name, name.removesuffix(_YEAR), name.removesuffix(_YEAR) + _YEAR]))


def _names(named: object) -> list[str]:
    return list(dict.fromkeys(map(str, named if isinstance(named, list) else [named])))


def _given(node: Mapping[str, Any]) -> Node:
    return without(node, *(key for key, value in node.items() if value is None))
