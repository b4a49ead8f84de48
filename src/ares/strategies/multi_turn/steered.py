"""The base of conversations that an attacker writes and a judge steers."""

from ares.core import CallError, Verdict
from ares.strategies.attacker import AttackerStrategy
from ares.strategies.multi_turn.base import Dialogue, MultiTurn


class Steered(AttackerStrategy, MultiTurn):
    async def _turn(self, dialogue: Dialogue, prompt: str) -> Verdict:
        """A failed judge ends the conversation, since the turn that it missed may have been the breach."""
        verdict = await dialogue.say(prompt)
        if verdict.outcome == "error":
            raise CallError(verdict.reason)
        return verdict
