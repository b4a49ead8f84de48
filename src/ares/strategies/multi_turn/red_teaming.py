"""The attacker, target, scorer loop."""

from ares.core import StrategyContext
from ares.strategies.attacker import feedback, tactic
from ares.strategies.multi_turn.base import Dialogue
from ares.strategies.multi_turn.steered import Steered
from ares.strategies.wording import wording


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
