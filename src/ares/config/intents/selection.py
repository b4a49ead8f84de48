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
from ares.core import InputError
from ares.core.errors import suggest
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
        for key in own:
            if key not in INTENT_KEYS:
                self.builder.warn_unknown(str(key), INTENT_KEYS, own)
        below = _built_in(name)
        if below and listed is not None:
            below = _given(listed)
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
        for spelling in (name, name + _YEAR, name.removesuffix(_YEAR)):
            if spelling in nodes and spelling not in TOP_LEVEL_KEYS:
                return mapping_in(nodes, spelling)
        return None

    def _unknown(self, name: str) -> InputError:
        names = (*self.config, *self.builder.catalogue.own("intents"), *built_in_intents())
        known = [str(key) for key in names if key not in TOP_LEVEL_KEYS]
        fix = suggest(name, known) or " Define it at the top level, or pick one from `ares show intents`."
        return InputError(f"there is no intent called '{name}'.{fix}", *place_of(self.red_teaming, "intent"))


def _names(named: object) -> list[str]:
    return list(dict.fromkeys(map(str, named if isinstance(named, list) else [named])))


def _given(node: Mapping[str, Any]) -> Node:
    return without(node, *(key for key, value in node.items() if value is None))
