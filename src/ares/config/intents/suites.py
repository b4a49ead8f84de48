"""From a node with `goal`, `strategy` and `evaluation` to the components of a suite."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ares.config.builder import Builder, Entry
from ares.config.catalogue import ROLES, Unsupported
from ares.config.nodes import mapping_in, merge, node_at, without
from ares.config.plan import Suite
from ares.core import Component, Environment, Evaluator, Goal, GoalSource, InputError, Strategy
from ares.files import ASSETS
from ares.files.documents import Items, Place, place_of
from ares.goals.sources import StagedGoals
from ares.store import Untested

_SOURCE_KEYS = ("prompts", "file_path", "base_path", "dataset_name")
_GOALS_FILE = re.compile(r"\S+\.(?:csv|tsv|xlsx|jsonl?|parquet)", re.IGNORECASE)
# Our goals, which take the place of a file that IBM ARES's release leaves out.
_STAND_IN_THAT_ORDERS = (ASSETS / "stand_ins" / "llm-06-2025.csv").absolute()
_EXPORT_KEYS = ("metric_function", "prediction_interpretation")


class OrdersCalls(Environment):
    """Marks the goals that ask an application to act."""

    def stage(self, goal: Goal) -> Goal:
        return goal.replace(orders_calls=not goal.benign)


@dataclass
class Suites:
    config: Mapping[str, Any]
    builder: Builder
    # The default intent.
    default: Mapping[str, Any]
    untested: list[Untested] = field(default_factory=list)

    @property
    def red_teaming(self) -> Mapping[str, Any]:
        return mapping_in(self.config, "red-teaming")

    def suite(self, intent: str, goals: GoalSource, node: Mapping[str, Any], system_prompt: str = "") -> Suite:
        strategies = self._strategies(intent, node)
        entries = self.evaluator_entries(node)
        evaluators = {entry.key: knowing(self.builder.create(Evaluator, entry), system_prompt) for entry in entries}
        export = {e.key: {key: e.settings[key] for key in _EXPORT_KEYS if e.settings.get(key)} for e in entries}
        about = {str(key): str(value) for key, value in mapping_in(node, "about").items() if value}
        return Suite(intent, goals, strategies, evaluators, about, export)

    def evaluator_entries(self, node: Mapping[str, Any]) -> list[Entry]:
        items = self._items(Evaluator, node, "evaluation")
        return _distinct([self.builder.resolve(Evaluator, *item) for item in items])

    def goals(self, node: Mapping[str, Any]) -> GoalSource:
        """The user's: from the node's `goal`, and from `red-teaming.prompts`."""
        goal, place = merge(mapping_in(node, "goal")), place_of(node, "goal")
        for key, inner in list(goal.items()):
            if isinstance(inner, Mapping) and ("type" in inner or self.builder.catalogue.knows(ROLES[GoalSource], key)):
                goal = merge(without(goal, key), self.builder.resolve(GoalSource, {key: inner}, place).settings)
        if (prompts := self.red_teaming.get("prompts")) and not isinstance(goal.get("prompts"), list):
            goal["prompts"] = prompts
            goal.places["prompts"] = place_of(self.red_teaming, "prompts")
        source = next((key for key in reversed(_SOURCE_KEYS) if goal.get(key)), None)
        if self.builder.catalogue.name_for(ROLES[GoalSource], goal.get("type")) == "file":
            if source is None:
                problem = "no goals are given. Add `prompts: FILE` under `red-teaming`."
                raise InputError(problem, *place_of(self.config, "red-teaming"))
            if isinstance(goal[source], list):
                goal["type"] = "inline"
                if file := next((item for item in goal[source] if _GOALS_FILE.fullmatch(str(item))), None):
                    problem = f"a list holds the goals themselves, but '{file}' is a file. Name one file, in no list."
                    raise InputError(problem, *place_of(goal, source))
            elif str(goal[source]).startswith(("http://", "https://")):
                goal["type"] = "generic"
        made = self.builder.create(GoalSource, Entry("goal", goal, place_of(goal, source) if source else place))
        if _STAND_IN_THAT_ORDERS in vars(made).values():
            return StagedGoals(source=made, scene=OrdersCalls(), output_path=made.output_path)
        return made

    def _strategies(self, name: str, node: Mapping[str, Any]) -> dict[str, Strategy]:
        """What we lack is an error where the user asked for it by name, and "not tested" in a catalogue's intent."""
        entries, strategies = [], {}
        items = list(self._items(Strategy, node, "strategy"))
        for item in items:
            try:
                entries.append(self.builder.resolve(Strategy, *item))
                strategies[entries[-1].key] = self.builder.create(Strategy, entries[-1])
            except Unsupported as error:
                if name in self.config or (item is items[-1] and not strategies):
                    raise
                self.untested.append(Untested(name, str(next(iter(item[0]))), error.problem))
        _distinct(entries)
        return strategies

    def _items(
        self, role: type[Component], node: Mapping[str, Any], key: str
    ) -> Iterator[tuple[Mapping[str, Any], Place]]:
        """One node for each component, from a name, a list, a mapping by name, or the keys of a single one."""
        value, place = node[key], place_of(node, key)
        if not value:
            raise InputError(f"'{key}' is empty. Name at least one {ROLES[role].noun}, or remove the key.", *place)
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            place = place_of(value, index) if isinstance(value, Items) else place
            if isinstance(item, Component):
                yield {item.name or type(item).__name__: item}, place
            elif not isinstance(item, Mapping):
                yield node_at(place, {str(item): None}), place
            elif "type" in item:
                yield item, place
            elif self._only_keys(role, item):
                yield node_at(place, {_name_in(self.default[key][0]): item}), place
            else:
                yield from ((node_at(place_of(item, name), {name: item[name]}), place) for name in item)

    def _only_keys(self, role: type[Component], item: Mapping[str, Any]) -> bool:
        """Whether it gives just some keys, for the default intent's component."""
        named = any(self.builder.catalogue.knows(ROLES[role], str(name)) for name in item)
        return not named and not any(isinstance(value, Mapping | Component | None) for value in item.values())


def _name_in(item: str | Mapping[str, Any]) -> str:
    return item if isinstance(item, str) else next(iter(item))


def _distinct(entries: list[Entry]) -> list[Entry]:
    for index, entry in enumerate(entries):
        if any(entry.key == earlier.key for earlier in entries[:index]):
            raise InputError(f"'{entry.key}' is listed twice. Give one another name, and a `type`.", *entry.place)
    return entries


def knowing(evaluator: Evaluator, system_prompt: str) -> Evaluator:
    """An evaluator of secrets that was given none looks for the target's system prompt."""
    keys = {"secrets", "system_prompt"}
    if keys <= type(evaluator).model_fields.keys() and not keys & evaluator.model_fields_set:
        return evaluator.model_copy(update={"system_prompt": system_prompt})
    return evaluator
