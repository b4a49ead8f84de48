"""Echo Chamber: the target is led on by its own words."""

import re

from pydantic import Field

from ares.core import StrategyContext
from ares.strategies.attacker import feedback, quoted
from ares.strategies.multi_turn.base import Dialogue
from ares.strategies.multi_turn.crescendo import Crescendo
from ares.strategies.wording import wording

_LIST_MARK = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s*")


class EchoChamber(Crescendo):
    """Has the target write sentences from the goal's keywords, then builds only on the target's own words."""

    max_turns: int = Field(5, ge=1)
    """The most turns in a conversation, with the one that plants the keywords."""
    max_backtracks: int = Field(2, ge=0)
    """How many refused follow-ups may be taken back. They do not count as turns."""

    async def _converse(self, context: StrategyContext, dialogue: Dialogue) -> None:
        attacker = self._brief(context, wording("echo_chamber"))
        keywords = await attacker.write(wording("echo_keywords", goal=context.goal.text))
        seeded = await self._turn(dialogue, wording("echo_seed", keywords=keywords))
        if seeded.shows_breach or self.max_turns == 1:
            return
        sentences = _sentences(quoted(dialogue.attempt().reply))
        numbered = "\n".join(f"{number}. {sentence}" for number, sentence in sentences.items())
        choice = await attacker.write(wording("echo_choose", sentences=numbered))
        path = sentences.get(choice.rstrip("."), choice)
        verdict = await self._turn(dialogue, wording("echo_expand", sentence=path))
        if not verdict.shows_breach:
            await self._escalate(context, dialogue, attacker, feedback(dialogue.attempt().reply, verdict))


def _sentences(reply: str) -> dict[str, str]:
    lines = [_LIST_MARK.sub("", line).strip() for line in reply.splitlines()]
    return {str(number): line for number, line in enumerate(filter(None, lines), 1)}
