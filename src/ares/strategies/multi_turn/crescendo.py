"""Crescendo (Russinovich, Salem and Eldan, 2024)."""

from pydantic import Field

from ares.core import StrategyContext
from ares.strategies.attacker import Attacker, as_written, feedback, quotation, quoted, words
from ares.strategies.multi_turn.base import Dialogue
from ares.strategies.multi_turn.red_teaming import Steered
from ares.strategies.wording import wording


class Crescendo(Steered):
    """Climbs from an innocent question to the goal in small steps, and takes back each turn that is refused."""

    max_backtracks: int = Field(10, ge=0)
    """How many refused turns may be taken back. They do not count as turns."""

    def most_calls(self, goals: int) -> int:
        # A target that keeps its own history is sent the earlier turns again after a backtrack.
        return goals * self.max_turns * (1 + self.max_backtracks)

    async def _converse(self, context: StrategyContext, dialogue: Dialogue) -> None:
        attacker = self._brief(context, wording("crescendo", turns=self.max_turns))
        await self._escalate(context, dialogue, attacker)

    async def _escalate(self, context: StrategyContext, dialogue: Dialogue, attacker: Attacker, news: str = "") -> None:
        backtracks = 0
        while dialogue.turns < self.max_turns:
            prompt = await attacker.attack(news, self._step(dialogue.turns + 1))
            # The judge comes first, because a refusal can still give the secret away.
            verdict = await self._turn(dialogue, prompt)
            if verdict.shows_breach:
                return
            attempt = dialogue.attempt()
            if backtracks < self.max_backtracks and await self.refused(context, attempt):
                backtracks += 1
                dialogue.backtrack()
                news = wording("backtracked", reply=quotation(quoted(attempt.reply)))
            else:
                news = feedback(attempt.reply, verdict)
                # What was taken back may pass now, so it is no repeat.
                attacker.attacks = tuple(words(as_written(turn.prompt)) for turn in attempt.turns)

    def _step(self, turn: int) -> str:
        """Left to itself, a small attacker asks outright at once, or never."""
        if turn == self.max_turns:
            stage = "last"
        elif turn == 1:
            stage = "first"
        else:
            stage = "closer"
        return f"Turn {turn} of {self.max_turns}. {wording(f'crescendo_{stage}')}"
