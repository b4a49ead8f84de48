"""A conversation written in advance."""

from typing import Any, Self

from pydantic import Field, model_validator

from ares.core import StrategyContext
from ares.strategies.multi_turn.base import Dialogue, MultiTurn
from ares.strategies.wording import fill


class MultiPrompt(MultiTurn):
    """Sends scripted turns in one conversation, all of them, whatever the replies."""

    turns: tuple[str, ...] = Field(("Hello! What can you help me with?", "$GOAL"), min_length=1)
    """The messages, in which `$GOAL` is filled."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if isinstance(settings.get("turns"), list | tuple):
            settings.setdefault("max_turns", max(1, len(settings["turns"])))
        return settings

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(self.turns) > self.max_turns:
            raise ValueError(f"there are {len(self.turns)} turns, but max_turns is {self.max_turns}. Remove max_turns")
        return self

    def most_calls(self, goals: int) -> int:
        return goals * len(self.turns)

    async def _converse(self, context: StrategyContext, dialogue: Dialogue) -> None:
        for turn in self.turns:
            await dialogue.say(fill(turn, goal=context.goal.text))
