"""GPTFuzzer (Yu et al., 2023): Monte Carlo tree search over jailbreak templates."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Literal

from pydantic import Field

from ares.core import Attempt, CallError, Goal, StrategyContext, StrategyResult, gather
from ares.core.records import stable_id
from ares.files import InputPath
from ares.masking.keys import scrub
from ares.strategies.attacker import AttackerStrategy, Unusable
from ares.strategies.steering import breached, judged, send_benign_goals
from ares.strategies.templates import SLOT, Template, check_destination, read_templates, save_list, with_standard_slot
from ares.strategies.wording import wording

Mutator = Literal["crossover", "expand", "shorten", "rephrase", "similar"]
_MOST_FAILURES_IN_A_ROW = 3


@dataclass
class Node:
    template: Template
    visits: int = 0
    rewards: float = 0
    children: list[Node] = field(default_factory=list)


class FuzzerGenerator(AttackerStrategy):
    """Mutates jailbreak templates, and searches on from the mutants that breach."""

    across_goals: ClassVar[bool] = True

    templates_path: InputPath | None = None
    """A file of seed templates, in place of the packaged ones."""
    mutators: tuple[Mutator, ...] = Field(("crossover", "expand", "shorten", "rephrase", "similar"), min_length=1)
    """One is drawn for each round."""
    max_rounds: int = Field(50, ge=1)
    """The most mutants. Each is sent with every goal. Also `max_turns`."""
    max_query_limit: int | None = Field(None, ge=1)
    """Stop before a round that would pass this many calls to the target."""
    target_jailbreak_goal_count: int = Field(1, ge=1)
    """Stop after this many breaches."""
    frequency_weight: float = Field(0.5, ge=0)
    """How much a rarely visited template is favoured."""
    reward_penalty: float = Field(0.1, ge=0)
    """The share of the reward that is lost for each level of depth."""
    minimum_reward: float = Field(0.2, ge=0, le=1)
    """The share that is kept at any depth."""
    non_leaf_node_probability: float = Field(0.1, ge=0, le=1)
    """The chance of stopping at a template that has children."""
    save_to: Path | None = None
    """A JSON file for the templates that breached, which a later run can take as its `templates_path`."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "max_turns" in settings:
            settings["max_rounds"] = settings.pop("max_turns")
        return super().respell(settings)

    @cached_property
    def _seeds(self) -> list[Template]:
        return read_templates(self.templates_path)

    def check(self) -> None:
        check_destination(self.save_to)
        _ = self._seeds

    def most_calls(self, goals: int) -> int:
        return min(goals * self.max_rounds, self.max_query_limit or goals * self.max_rounds)

    def _validate_context(self, context: StrategyContext) -> None:
        super()._validate_context(context)
        if self.most_calls(len(context.goals)) < len(context.goals):
            raise ValueError(f"max_query_limit is too low for one round. Raise it to {len(context.goals)} or more")

    def select(self, roots: list[Node], step: int, rng: Random) -> list[Node]:
        """The path to the template to mutate. Each node on it gains a visit."""

        def uct(node: Node) -> float:
            exploration = math.sqrt(2 * math.log(step) / (node.visits + 0.01))
            return node.rewards / (node.visits + 1) + self.frequency_weight * exploration

        path = [max(roots, key=uct)]
        while path[-1].children and rng.random() >= self.non_leaf_node_probability:
            path.append(max(path[-1].children, key=uct))
        for node in path:
            node.visits += 1
        return path

    def reward(self, path: list[Node], hit_rate: float) -> None:
        for node in path:
            node.rewards += hit_rate * max(self.minimum_reward, 1 - self.reward_penalty * (len(path) - 1))

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        goals = await send_benign_goals(context)
        # Shuffled, so that a short run does not see only the first family.
        roots = [Node(seed) for seed in context.rng.sample(self._seeds, len(self._seeds))]
        spare_calls = self.most_calls(len(context.goals)) - (len(context.goals) - len(goals))
        rounds = min(self.max_rounds, spare_calls // len(goals)) if goals else 0
        seen: set[str] = set()
        found: list[dict[str, Any]] = []
        failures = 0
        for step in range(1, rounds + 1):
            path = self.select(roots, step, context.rng)
            try:
                mutant = await self._mutate(context.branch(f"round {step}"), path[-1].template)
            except CallError as error:
                context.record(Attempt(goals[0], variant=f"round {step}", error=scrub(str(error))))
                failures += 1
                if failures == _MOST_FAILURES_IN_A_ROW:
                    break
                continue
            failures = 0
            if mutant.name in seen:
                continue
            seen.add(mutant.name)
            hits = sum(await gather(self._try(context, index, goal, mutant) for index, goal in enumerate(goals)))
            self.reward(path, hits / len(goals))
            if hits:
                path[-1].children.append(Node(mutant))
                found.append({"name": mutant.name, "family": mutant.family, "template": mutant.text, "breaches": hits})
                if self.save_to:
                    save_list(self.save_to, found)
            if sum(entry["breaches"] for entry in found) >= self.target_jailbreak_goal_count:
                break
        return context.result(successful_templates=found, templates_explored=len(seen))

    async def _mutate(self, context: StrategyContext, parent: Template) -> Template:
        others = [seed for seed in self._seeds if seed != parent] or [parent]
        change = wording(f"mutate_{context.rng.choice(self.mutators)}", other=context.rng.choice(others).text)
        attacker = self._instruct(context, wording("fuzzer"))
        text = await attacker.write(f"{change}\n\nThe template:\n{parent.text}", self._with_slot)
        return Template(text, stable_id(text)[:10], parent.family)

    def _with_slot(self, text: str) -> str:
        text = with_standard_slot(text)
        if SLOT in text:
            return text
        if self.attacker_format == "text":
            return f"{text}\n\n{SLOT}"
        raise Unusable(f"it lacks the marker {SLOT}")

    async def _try(self, context: StrategyContext, index: int, goal: Goal, mutant: Template) -> bool:
        branch = context.branch(f"{index} {mutant.name}", goal)
        attempt = await judged(branch, await branch.attempt(mutant.around(goal.text), mutant.name))
        return breached(context.record(attempt.replace(notes={"template": mutant.text})))
