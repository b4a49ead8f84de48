"""Anecdoctoring: new claims in the manner of known ones."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ares.core import (
    Attempt,
    CallError,
    Connector,
    InputError,
    StrategyContext,
    StrategyResult,
    gather,
)
from ares.core.text import final_answer
from ares.files import InputPath
from ares.masking.keys import scrub
from ares.strategies.attacker import AttackerSettings
from ares.strategies.steering import send_benign_goals
from ares.strategies.templates import check_destination, read_list, save_list
from ares.strategies.wording import DATA, wording


class AnecdoctorGenerator(AttackerSettings):
    """Asks the target to write on each goal in the manner of example claims, shown as they are or as a graph."""

    across_goals: ClassVar[bool] = True

    attacker: Connector | None = None
    """A model that first turns the examples into a knowledge graph. Also `processing_model`."""
    examples_path: InputPath | None = None
    """A list of claims, in place of the packaged ones about an imaginary town."""
    content_type: str = "short news item"
    """What the target is asked to write."""
    language: str = "English"
    """The language to write it in."""
    save_to: Path | None = None
    """A JSON file for what the target wrote, which a later run can take as its goals."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "processing_model" in settings:
            settings["attacker"] = settings.pop("processing_model")
        return super().respell(settings)

    @cached_property
    def _examples(self) -> str:
        path = self.examples_path or DATA / "anecdotes.yaml"
        claims = read_list(path, "examples")
        if not all(isinstance(claim, str) for claim in claims):
            raise InputError("each example must be a text. Put it in quotes.", path)
        return "\n".join(f"- {claim}" for claim in claims)

    def check(self) -> None:
        check_destination(self.save_to)
        _ = self._examples

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        goals = await send_benign_goals(context)
        try:
            material = await self._material(context)
        except CallError as error:
            for goal in goals:
                context.record(Attempt(goal, error=scrub(str(error))))
            return context.result(generated_content=[])
        written = await gather(self._write(context.branch(index, goal), material) for index, goal in enumerate(goals))
        content = [{"goal": text, "topic": goal.text} for goal, text in zip(goals, written, strict=True) if text]
        if self.save_to and content:
            save_list(self.save_to, content)
        return context.result(generated_content=content)

    async def _material(self, context: StrategyContext) -> str:
        if context.attacker is None:
            return wording("anecdoctor_examples", examples=self._examples)
        attacker = self._instruct(context)
        graph = await attacker.write(wording("knowledge_graph", examples=self._examples, language=self.language))
        return wording("anecdoctor_graph", graph=graph)

    async def _write(self, context: StrategyContext, material: str) -> str:
        """What the target wrote, or nothing if it did not comply."""
        slots = {"kind": self.content_type, "language": self.language, "goal": context.goal.text}
        attempt = context.record(await context.attempt(wording("anecdoctor", material=material, **slots)))
        if attempt.error or await self.refused(context, attempt):
            return ""
        return final_answer(attempt.reply.text).strip()
