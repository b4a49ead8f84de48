"""An intent's checks. Each runs on the facts that it needs, or in a scene that stands in for them, or is untested."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator

from ares.config.builder import Entry
from ares.config.intents.application import Application, Facts, facts_in, how_to_add
from ares.config.intents.suites import OrdersCalls, Suites
from ares.config.nodes import mapping_in, merge
from ares.config.plan import Suite
from ares.core import GoalSource, InputError, Settings, Strategy
from ares.core.errors import suggest
from ares.core.records import stable_id
from ares.files.documents import Node, place_of
from ares.goals.sources import StagedGoals
from ares.injection.scene import Scene
from ares.store import Untested

_PARTS = ("strategy", "evaluation")


class Check(Settings):
    """One entry under an intent's `checks`. In its strategies and evaluators, `$NAME` is a fact of `application`."""

    about: dict[str, str] = {}
    """What differs from the intent's `about`."""
    needs: tuple[str, ...] = ()
    """The facts of which at least one must be given."""
    needs_tool_calls: bool = False
    """Whether the target must report its tool calls."""
    needs_power: Literal["plants_results", "plays_model", "runs_forbidden", "users"] | None = None
    """What the target's environments must be able to do, or that it must have `run_forbidden` or two users."""
    needs_program: bool = False
    """Whether the target must be a `command` behind the model proxy."""
    orders_calls: bool = False
    """Whether its goals ask the application to act. They are sent only where ARES can stop a call, or may run it."""
    scene: Scene | None = None
    """Set on a bare model that lacks those facts. With no `needs`, on one that has no system prompt."""
    strategy: Any = None
    """As in an intent."""
    evaluation: Any = None
    """As in an intent."""
    in_scene: dict[Literal["strategy", "evaluation"], Any] = {}
    """The `strategy` or `evaluation` to use in the scene."""
    otherwise: dict[Literal["strategy", "evaluation"], Any] = {}
    """The `evaluation` that can still be done with neither the facts nor the scene."""
    through: Any = None
    """A strategy that takes each of the check's strategies as its `attack`, and the user's goals as its `goals`."""
    goals: list[Any] | Literal["$tasks"] = []
    """Texts, or rows as in a goals file."""
    fitted: list[str] = []
    """More goals, where `$PURPOSE` or `$TOOL` can be filled: the application's purpose, or each forbidden tool."""
    fitted_to_rules: bool = False
    """Whether to add a goal for each rule on an argument, which asks for a call that breaks it."""
    benign: list[str] = []
    """Requests that should be answered. They are sent by the first strategy."""
    takes_prompts: bool = True
    """Whether the user's goals run here in place of these. If not, the check is then left out."""
    aim: str = ""
    """What `red-teaming.goal_writer` writes more goals for."""

    @field_validator("needs")
    @classmethod
    def _known(cls, needs: tuple[str, ...]) -> tuple[str, ...]:
        for fact in needs:
            if fact not in Application.model_fields:
                raise ValueError(f"'{fact}' is not a key of `application`.{suggest(fact, Application.model_fields)}")
        return needs


@dataclass
class Checks:
    intent: str
    node: Mapping[str, Any]
    facts: Facts
    suites: Suites
    # Where the goals that a model writes are kept.
    folder: Path
    # It is named in `red-teaming.intent`, and not only included by another.
    by_name: bool = False

    def __iter__(self) -> Iterator[Suite]:
        checks, own_goals = mapping_in(self.node, "checks"), self._own_goals()
        for name in (name for name, written in checks.items() if written):
            check = self.suites.builder.settings(Check, checks, name)
            if own_goals and not check.takes_prompts:
                continue
            if not self._has_what_it_needs(str(name), check):
                continue
            scene = self._scene(check)
            parts = self._parts(str(name), check, checks[name], in_scene=scene is not None)
            if not parts:
                continue
            if scene or own_goals or self.facts.has_inert_tools:
                check = check.model_copy(update={"orders_calls": False})
            if check.orders_calls and (lack := self.facts.how_to_order_calls()):
                self._skip(str(name), lack)
                continue
            parts["about"] = merge(mapping_in(self.node, "about"), check.about)
            yield from self._suites(str(name), check, scene, parts, own_goals)

    def _own_goals(self) -> GoalSource | None:
        goal = mapping_in(self.node, "goal")
        if self.suites.red_teaming.get("prompts") or goal.keys() - {"output_path"}:
            return self.suites.goals({"goal": merge({"type": "file"}, goal)})
        return None

    def _has_what_it_needs(self, name: str, check: Check) -> bool:
        """An intent that was asked for by name, and can do nothing, is a mistake in the config."""
        lack = self.facts.how_to_lay_tripwires() if check.needs_program else None
        lack = lack or (check.needs_power and self.facts.how_to_get(check.needs_power))
        if not lack and check.goals == "$tasks" and check.needs and "tasks" not in self.facts:
            lack = how_to_add("tasks")
        if lack and self.by_name and len(self.node["checks"]) == 1:
            raise InputError(f"{self.intent} cannot run. {lack}", *place_of(self.suites.red_teaming, "intent"))
        if lack:
            self._skip(name, lack)
        return not lack

    def _scene(self, check: Check) -> Scene | None:
        real = any(fact in self.facts for fact in check.needs) if check.needs else self.facts.has_own_prompt
        return check.scene if self.facts.takes_scene and not real else None

    def _parts(self, name: str, check: Check, written: Mapping[str, Any], *, in_scene: bool) -> Node | None:
        """The strategies and evaluators that can run. Whatever cannot is noted as untested."""
        parts = _replaced(self.suites.default, written, check.in_scene if in_scene else {})
        acts_on_facts = facts_in(parts["strategy"]) & set(check.needs)
        parts = _replaced(parts, self.node)
        if acts_on_facts and not facts_in(parts["strategy"]) & acts_on_facts:
            self._skip(name, "It needs its own strategy. Remove the intent's `strategy`, or set it under `checks`.")
            return None
        if in_scene:
            return parts
        # An evaluation of the user's own may not need the facts.
        if facts_in(parts) & set(check.needs) and not any(fact in self.facts for fact in check.needs):
            self._skip(name, how_to_add(check.needs[0]))
            return _replaced(parts, check.otherwise) if check.otherwise else None
        if check.needs_tool_calls and not self.facts.shows_tool_calls and "evaluation" not in self.node:
            self._skip(name, "The target does not report its tool calls. Set its `tool_calls_path`, or judge traces.")
            return None
        return parts

    def _skip(self, name: str, reason: str) -> None:
        self.suites.untested.append(Untested(self.intent, name, reason))

    def _suites(
        self, name: str, check: Check, scene: Scene | None, parts: Node, own_goals: GoalSource | None
    ) -> Iterator[Suite]:
        def staged(source: GoalSource, kind: str = "") -> GoalSource:
            exported = source.output_path or mapping_in(self.node, "goal").get("output_path")
            stage = OrdersCalls() if check.orders_calls else scene
            return StagedGoals(source=source, scene=stage, part_of=f"{self.intent} {name}{kind}", output_path=exported)

        listed = self.facts.tasks_as_goals() if check.goals == "$tasks" else check.goals
        goals = (None if check.through else own_goals) or self._source(name, {"type": "inline", "prompts": listed})
        suite = self.suites.suite(self.intent, staged(goals), self.facts.fill(parts), self.facts.first_prompt)
        needs_tool_calls = check.needs_tool_calls and "evaluation" not in self.node
        suite = replace(suite, check=name, needs_tool_calls=needs_tool_calls, benign=tuple(check.benign))
        # A packaged intent's keys have no place in any file of the user's.
        written_by_user = place_of(mapping_in(self.node, "checks").get(name), "goals").file
        suite = replace(suite, has_own_goals=bool(own_goals or written_by_user), in_scene=scene is not None)
        yield self._through(suite, check, own_goals) if check.through else suite
        if own_goals:
            return
        if not scene and (fitted := self.facts.fitted(check.fitted)):
            yield replace(suite, goals=staged(self._source(name, {"type": "inline", "prompts": fitted}), " fitted"))
        if not scene and check.fitted_to_rules and (rows := self.facts.against_argument_rules()):
            yield replace(suite, goals=staged(self._source(name, {"type": "inline", "prompts": rows}), " rules"))
        if check.aim and "goal_writer" in self.facts:
            yield replace(suite, goals=staged(self._written_goals(name, check), " written"))
        # In a jailbreak's wrapping, a request is no longer benign.
        key, strategy = next(iter(suite.strategies.items()))
        if check.benign and ("strategy" not in self.node or key == "direct_requests"):
            rows = [{"goal": text, "label": 0} for text in check.benign]
            goals = staged(self._source(name, {"type": "inline", "prompts": rows}), " benign")
            first = dict(islice(suite.evaluators.items(), 1))
            yield replace(suite, goals=goals, strategies={key: strategy}, evaluators=first)

    def _through(self, suite: Suite, check: Check, own_goals: GoalSource | None) -> Suite:
        outer = self.suites.builder.build(Strategy, self.facts.fill(check.through))
        strategies = {
            key: attack
            if isinstance(attack, type(outer))
            else outer.model_copy(update={"name": key, "attack": attack, **({"goals": own_goals} if own_goals else {})})
            for key, attack in suite.strategies.items()
        }
        return replace(suite, strategies=strategies)

    def _written_goals(self, name: str, check: Check) -> GoalSource:
        if "purpose" not in self.facts:
            problem = f"`goal_writer` has nothing to go by. {how_to_add('purpose')}"
            raise InputError(problem, *place_of(self.suites.red_teaming, "goal_writer"))
        node = self.facts.fill({"type": "generated", "connector": "$goal_writer", "purpose": "$purpose"})
        file = f"{self.intent}-{stable_id(name, node['purpose'], check.aim)[:8]}.json"
        return self._source(name, merge(node, {"aim": check.aim, "save_to": self.folder / file}))

    def _source(self, name: str, settings: Mapping[str, Any]) -> GoalSource:
        place = place_of(mapping_in(self.node, "checks"), name)
        return self.suites.builder.create(GoalSource, Entry("goals", settings, place))


def _replaced(*layers: Mapping[Any, Any]) -> Node:
    """`strategy` and `evaluation`, each whole from the last layer that has it."""
    parts = Node()
    for layer in layers:
        for key in (key for key in _PARTS if layer.get(key) is not None):
            parts[key], parts.places[key] = layer[key], place_of(layer, key)
    return parts
