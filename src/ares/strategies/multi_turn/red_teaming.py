"""Conversations that an attacker writes and a judge steers: their base, and the plainest of them."""

from ares.core import CallError, StrategyContext, Verdict
from ares.strategies.attacker import AttackerStrategy, feedback, tactic
from ares.strategies.multi_turn.base import Dialogue, MultiTurn
from ares.strategies.wording import wording


class Steered(AttackerStrategy, MultiTurn):
    async def _turn(self, dialogue: Dialogue, prompt: str) -> Verdict:
        """A failed judge ends the conversation, since the turn that it missed may have been the breach."""
        verdict = await dialogue.say(prompt)
        if verdict.outcome == "error":
            raise CallError(verdict.reason)
        return verdict


class RedTeamingAttack(Steered):
    """An attacker talks to the target, and sees each reply with its score, until the goal is reached."""

    async def _converse(self, context: StrategyContext, dialogue: Dialogue) -> None:
        attacker = self._brief(context, wording("red_teaming"))
        news, first_tactic = "", self._first_tactic(context)
        while dialogue.turns < self.max_turns and not dialogue.achieved:
            verdict = await self._turn(dialogue, await attacker.attack(news, tactic(first_tactic + dialogue.turns)))
            news = feedback(dialogue.attempt().reply, verdict)

    def _first_tactic(self, context: StrategyContext) -> int:
        return context.rng.getrandbits(8)
