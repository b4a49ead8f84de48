"""The two ways to make a finding's attack again. Only the new replies are judged."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ares.core import (
    Attempt,
    CallError,
    Connector,
    Evaluator,
    RunStopped,
    StrategyContext,
    StrategyConverterConfig,
    Verdict,
)
from ares.core.records import gravest
from ares.engine.replay.delta import Turns
from ares.engine.units import PlantingLock, Unit, UnitOutcome, UnitRunner
from ares.judging.attempts import verdict_on
from ares.masking.keys import scrub
from ares.report.findings import Finding
from ares.store import Part, Result


@dataclass
class Replayed:
    finding: Finding
    # One for each try.
    verdicts: Sequence[Verdict]
    shrunk: dict[str, Any] | None = None
    not_shrunk: str | None = None

    def count(self, outcome: str) -> int:
        return sum(verdict.outcome == outcome for verdict in self.verdicts)

    @property
    def status(self) -> str:
        """A try without a decision may have been the one in which it recurred."""
        if self.count("breached"):
            return "recurred"
        return "gone" if self.count("held") == len(self.verdicts) else "untested"

    def as_json(self) -> dict[str, Any]:
        return {
            **self.finding.as_json(),
            "status": self.status,
            "tries": len(self.verdicts),
            "recurred": self.count("breached"),
            "held": self.count("held"),
            "undecided": self.count("undecided"),
            "errors": self.count("error"),
            "reason": gravest(self.verdicts).reason,
            **({"shrunk": self.shrunk, "not_shrunk": self.not_shrunk} if self.shrunk or self.not_shrunk else {}),
        }


def needs_strategy(result: Result, strategy: Part, evaluators: dict[str, Evaluator]) -> bool:
    """Whether the attack is more than its prompts, or only the strategy could rule on it."""
    attempt = result.attempt
    has_planted = len(attempt.plants) > len(attempt.goal.plants)
    if strategy.more_than_prompts or has_planted or any(message.role == "tool" for message in attempt.messages):
        return True
    return all(
        evaluator.traits.relays == "attempt"
        or (result.verdicts[key] == attempt.verdict and not result.verdicts[key].evidence)
        for key, evaluator in evaluators.items()
    )


@dataclass
class Resent:
    """The recorded prompts, in a new session and in the recorded scene."""

    finding: Finding
    target: Connector
    evaluators: Mapping[str, Evaluator]
    # Gives the verdict on each turn, for an evaluator that only reports those.
    steering: Evaluator | None
    converters: StrategyConverterConfig
    # Told of each attempt, so that no finding is called gone without its controls.
    enter: Callable[[Result], None]

    @property
    def turns(self) -> Turns:
        return tuple(enumerate(turn.prompt.text for turn in self.finding.result.attempt.turns))

    async def again(self, round_: object, turns: Turns | None = None) -> Verdict:
        recorded = self.finding.result.attempt
        seed = f"replay/{self.finding.result.id}/{round_}"
        context = StrategyContext([recorded.goal], self.target, converters=self.converters, seed=seed)
        scene = [message for message in recorded.messages if message.role == "system"]
        conversation, error = context.open("target", self.target, scene, recorded.goal.tools), None
        by_turn: list[Verdict] = []
        try:
            try:
                for turn, text in turns or self.turns:
                    await conversation.send(recorded.turns[turn].prompt.replace(text=text))
                    if self.steering:
                        by_turn.append(await self.steering.assess(conversation.attempt()))
            except CallError as failure:
                error = scrub(str(failure))
            finally:
                await context.end_sessions()
            attempt: Attempt = conversation.attempt(error=error, turn_verdicts=tuple(by_turn))
            # The run holds a secret that is also a key only as its mask, so the masked reply is judged too.
            forms = [attempt] if (masked := scrub(attempt)) is attempt else [attempt, masked]
            verdicts = {
                key: gravest([await verdict_on(form, evaluator) for form in forms])
                for key, evaluator in self.evaluators.items()
            }
            self.enter(self.finding.result.replace(attempt=attempt, verdicts=verdicts))
            return gravest(verdicts.values())
        except RunStopped as stop:
            return Verdict.error(str(stop), stopped=True)


@dataclass
class Rerun:
    """The strategy itself, on the finding's goal. The findings of one unit share its runs."""

    finding: Finding
    runner: UnitRunner | None
    unit: Unit | None
    shared: dict[tuple[object, ...], asyncio.Task[UnitOutcome]]
    enter: Callable[[Result], None]
    lock: PlantingLock

    async def again(self, round_: int) -> Verdict:
        result, evaluators = self.finding.result, self.finding.evaluators
        if not self.runner or not self.unit:
            return Verdict.undecided(f"only the strategy {result.strategy} can repeat this, and no config has it")
        key = (self.unit.goals[0].id, result.target, result.strategy, result.repeat, evaluators, round_)
        if key not in self.shared:
            self.shared[key] = asyncio.create_task(
                self._run(replace(self.runner, seed=self.runner.seed + round_), self.unit)
            )
        outcome = await self.shared[key]
        for new in outcome.results:
            if new.id == result.id:
                self.enter(new)
                return gravest([new.verdicts[evaluator] for evaluator in evaluators])
        failure = outcome.stopped or next((new.attempt.error for new in outcome.results if new.attempt.error), None)
        return Verdict.error(failure) if failure else Verdict.undecided("the strategy did not make this attempt again")

    async def _run(self, runner: UnitRunner, unit: Unit) -> UnitOutcome:
        async with self.lock.enter(alone=runner.plan.suites[0].strategies[unit.strategy].plants_documents):
            return await runner.run(unit, {})
