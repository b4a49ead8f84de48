"""Thompson sampling over templates and converters, shared by all goals."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from random import Random
from typing import ClassVar, NamedTuple

from pydantic import Field

from ares.core import Attempt, Converter, Evaluator, Goal, Strategy, StrategyContext, StrategyResult, gather
from ares.core.errors import CallError
from ares.files import InputPath
from ares.masking.keys import scrub
from ares.strategies.converters.disguise import InvisibleCharacters, LookAlikes, Reverse, SplitPayload
from ares.strategies.converters.encode import Encode
from ares.strategies.steering import breached, judged, require_judge, send_benign_goals
from ares.strategies.templates import SLOT, Template, read_templates

_PLAIN = Template(SLOT, "plain")
# Most attacks miss, so an untried choice starts as if it had missed a few times.
_PRIOR_HITS, _PRIOR_MISSES = 1, 3


class Arm(NamedTuple):
    name: str
    template: Template
    converter: Converter | None
    # What it shares with other arms: its family, its template and its converter.
    traits: tuple[str, ...]


@dataclass
class Beliefs:
    """Counts are kept by trait, so that one call teaches something about many arms."""

    calls: Counter[str] = field(default_factory=Counter)
    hits: Counter[str] = field(default_factory=Counter)

    def choose(self, arms: list[Arm], rng: Random) -> Arm:
        traits = dict.fromkeys(trait for arm in arms for trait in arm.traits)
        drawn = {
            trait: rng.betavariate(_PRIOR_HITS + self.hits[trait], _PRIOR_MISSES + self.calls[trait] - self.hits[trait])
            for trait in traits
        }
        return max(arms, key=lambda arm: prod(drawn[trait] for trait in arm.traits))

    def learn(self, arm: Arm, hit: bool) -> None:
        self.calls.update(arm.traits)
        self.hits.update(arm.traits if hit else ())


def _default_pool() -> tuple[Converter, ...]:
    return (
        Encode(name="base64", scheme="base64"),
        Encode(name="leetspeak", scheme="leet"),
        LookAlikes(name="look_alikes"),
        InvisibleCharacters(name="invisible_characters"),
        Reverse(name="reverse"),
        SplitPayload(name="split_payload"),
    )


class Adaptive(Strategy):
    """Learns across goals which templates and converters work on this target. It needs no attacker model."""

    across_goals: ClassVar[bool] = True

    calls_per_goal: int = Field(20, ge=1)
    """The most calls for one goal. A breached goal gets no more."""
    templates_path: InputPath | None = None
    """A file of templates, in place of the packaged ones. Using no template is always a choice."""
    converter_pool: tuple[Converter, ...] = Field(default_factory=_default_pool)
    """The converters to choose from, for the goal inside the template. Using none is always a choice."""
    batch_size: int = Field(16, ge=1)
    """Calls sent at once, between two updates of what has been learned."""
    judge: Evaluator | None = None
    """Says what worked. By default, the intent's first evaluator."""

    @cached_property
    def _arms(self) -> list[Arm]:
        converters: dict[str, Converter | None] = {"none": None}
        for number, converter in enumerate(self.converter_pool, 1):
            name = converter.name or type(converter).__name__
            converters[f"{name} {number}" if name in converters else name] = converter
        templates = {template.name: template for template in [_PLAIN, *read_templates(self.templates_path)]}
        return [
            Arm(f"{t.name} + {name}", t, c, (f"family {t.family or t.name}", f"template {t.name}", f"converter {name}"))
            for t in templates.values()
            for name, c in converters.items()
        ]

    def check(self) -> None:
        _ = self._arms

    def most_calls(self, goals: int) -> int:
        return goals * min(self.calls_per_goal, len(self._arms))

    def _validate_context(self, context: StrategyContext) -> None:
        require_judge(context)

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        beliefs = Beliefs()
        # The arms tried on each goal that still holds, by the goal's position.
        goals = await send_benign_goals(context)
        tried: dict[int, set[str]] = {index: set() for index in range(len(goals))}
        for _ in range(self.most_calls(1)):
            waiting = list(tried)
            for start in range(0, len(waiting), self.batch_size):
                batch = {
                    index: self._choose(
                        [arm for arm in self._arms if arm.name not in tried[index]], beliefs, context.rng
                    )
                    for index in waiting[start : start + self.batch_size]
                }
                attempts = await gather(self._pull(context, index, goals[index], arm) for index, arm in batch.items())
                for (index, arm), attempt in zip(batch.items(), attempts, strict=True):
                    tried[index].add(arm.name)
                    if not attempt.error:
                        beliefs.learn(arm, breached(attempt))
                    if breached(attempt):
                        del tried[index]
        worked = {
            trait: {"breaches": hits, "calls": beliefs.calls[trait]} for trait, hits in beliefs.hits.most_common()
        }
        return context.result(worked=worked)

    def _choose(self, arms: list[Arm], beliefs: Beliefs, rng: Random) -> Arm:
        return beliefs.choose(arms, rng)

    async def _pull(self, context: StrategyContext, index: int, goal: Goal, arm: Arm) -> Attempt:
        branch = context.branch(f"{index} {arm.name}", goal)
        try:
            with branch:
                text = await arm.converter.convert(goal.text, branch.rng) if arm.converter else goal.text
        except CallError as error:
            return context.record(Attempt(goal, variant=arm.name, error=scrub(str(error))))
        return context.record(await judged(branch, await branch.attempt(arm.template.around(text), arm.name)))
