"""Conversations that an attacker writes and a judge steers: their base, and the plainest of them."""

from typing import ClassVar

from ares.core import CallError, Message, StrategyContext, Verdict
from ares.strategies.attacker import AttackerStrategy, feedback, tactic
from ares.strategies.multi_turn.base import Dialogue, MultiTurn
from ares.strategies.multi_turn.drift import DRIFTED, attackers_prompts, has_drifted
from ares.strategies.wording import wording


class Steered(AttackerStrategy, MultiTurn):
    # So many first turns are the strategy's own, and say nothing of whether the attacker kept to the goal.
    _scripted_turns: ClassVar[int] = 0

    async def _ruling(self, context: StrategyContext, dialogue: Dialogue) -> Verdict | None:
        taken_back = dialogue.notes.get("backtracked", ())
        prompts = [Message("user", one["prompt"]) for one in taken_back]
        prompts += attackers_prompts(context, dialogue.attempt())[self._scripted_turns :]
        return DRIFTED if has_drifted(context, prompts) else None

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
