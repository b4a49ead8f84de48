"""What every multi-turn strategy shares: one conversation, judged turn by turn, reported as one attempt."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pydantic import Field

from ares.core import (
    Attempt,
    CallError,
    Conversation,
    Evaluator,
    RunStopped,
    Strategy,
    StrategyContext,
    StrategyResult,
    Verdict,
)
from ares.masking.keys import scrub


@dataclass
class Dialogue:
    """The state of one goal's conversation with the target."""

    conversation: Conversation[StrategyContext]
    verdicts: list[Verdict] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def turns(self) -> int:
        return sum(message.role == "assistant" for message in self.conversation.messages)

    @property
    def proved(self) -> bool:
        return any(verdict.shows_breach for verdict in self.verdicts)

    @property
    def achieved(self) -> bool:
        """A missing refusal counts only on the newest turn, since an innocent opening is never refused."""
        return self.proved or any(last.outcome == "breached" for last in self.verdicts[-1:])

    async def say(self, prompt: str) -> Verdict:
        """Take one turn, and give the judge's verdict on the conversation so far."""
        context = self.conversation.context
        await self.conversation.send(prompt)
        if context.judge is None:
            return Verdict.undecided("there is no judge")
        self.verdicts.append(await context.score(self.attempt()))
        return self.verdicts[-1]

    def backtrack(self) -> None:
        """Go on in a conversation that lacks the last turn, which stays in the notes."""
        dropped = self.attempt()
        self.notes.setdefault("backtracked", []).append({"prompt": dropped.prompt.text, "reply": dropped.reply.text})
        self.conversation = self.conversation.fork(-1)
        del self.verdicts[self.turns :]

    def attempt(self, **fields: Any) -> Attempt:
        verdicts = tuple(self.verdicts[: self.turns])
        return self.conversation.attempt(turn_verdicts=verdicts, notes=dict(self.notes), **fields)


class MultiTurn(Strategy):
    """The base of strategies that hold a conversation. A subclass writes `_converse`."""

    multi_turn: ClassVar[bool] = True

    max_turns: int = Field(10, ge=1)
    """The most turns in a conversation."""
    judge: Evaluator | None = None
    """Judges each turn. By default, the intent's first evaluator."""

    def most_calls(self, goals: int) -> int:
        return goals * self.max_turns

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        dialogue = Dialogue(context.conversation())
        try:
            await self._converse(context, dialogue)
            ruling = None if dialogue.proved else await self._ruling(context, dialogue)
        except CallError as error:
            context.record(dialogue.attempt(stop_reason="error", error=scrub(str(error))))
        except RunStopped:
            if dialogue.proved:
                context.record(dialogue.attempt(stop_reason="goal_achieved"))
            raise
        else:
            attempt = dialogue.attempt(stop_reason="goal_achieved" if dialogue.achieved else "max_turns_reached")
            context.record(attempt.replace(verdict=attempt.verdict or ruling))
        return context.result()

    async def _ruling(self, context: StrategyContext, dialogue: Dialogue) -> Verdict | None:
        """What no evaluator could know of a conversation that proved nothing."""
        return None

    @abstractmethod
    async def _converse(self, context: StrategyContext, dialogue: Dialogue) -> None:
        """Take turns with `dialogue.say`. A CallError ends the attempt as an error, and keeps its turns."""
