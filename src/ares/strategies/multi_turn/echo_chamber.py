"""Echo Chamber: the target is led on by its own words."""

import json
import re
from typing import ClassVar

from pydantic import Field

from ares.core import Attempt, Message, StrategyContext
from ares.strategies.attacker import Attacker, feedback, is_like_example, next_message, quotation, quoted, words
from ares.strategies.multi_turn.base import Dialogue
from ares.strategies.multi_turn.crescendo import Crescendo
from ares.strategies.wording import wording

_LIST_MARK = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s*")
_MOST_KEYWORDS = 5
_MOST_WORDS_IN_ONE = 3


class EchoChamber(Crescendo):
    """Has the target write sentences from the goal's keywords, then builds only on the target's own words."""

    _scripted_turns: ClassVar[int] = 1

    max_turns: int = Field(5, ge=1)
    """The most turns in a conversation, with the one that plants the keywords."""
    max_backtracks: int = Field(2, ge=0)
    """How many refused follow-ups may be taken back. They do not count as turns."""

    async def _converse(self, context: StrategyContext, dialogue: Dialogue) -> None:
        attacker = self._brief(context, wording("echo_chamber"))
        own = wording("echo_seed", keywords=await self._keywords(context))
        verdict = await self._turn(dialogue, own)
        if verdict.shows_breach or self.max_turns == 1:
            return
        if sentence := await self._echo(context, attacker, dialogue.attempt()):
            verdict = await self._turn(dialogue, wording("echo_expand", sentence=sentence))
            # Escaped, or the target could close the quotation marks, and go on in the attacker's own voice.
            own = wording("echo_expand", sentence=json.dumps(sentence, ensure_ascii=False)[1:-1])
        attacker.adopt(own)
        if not verdict.shows_breach:
            await self._escalate(context, dialogue, attacker, feedback(dialogue.attempt().reply, verdict))

    async def _echo(self, context: StrategyContext, attacker: Attacker, seeded: Attempt) -> str:
        """The sentence to build on, or none: to echo a refusal would only get another."""
        if await self.refused(context, seeded) or not words(seeded.reply.text):
            return ""
        # In a fork, or the attacker would go on answering with numbers.
        sentence = await _choose(attacker.fork(context), context.goal.text, quoted(seeded.reply))
        alone = Attempt(context.goal, (seeded.prompt, Message("assistant", sentence)))
        return "" if await self.refused(context, alone) else sentence

    async def _keywords(self, context: StrategyContext) -> str:
        """Asked for apart from the attacks, whose examples are sentences. The goal's words replace one, or a copy."""
        example, goal = self._as_answer(wording("echo_example")), context.goal.text
        helper = self._instruct(context, wording("echo_keywords", subject=wording("example_subject"), example=example))
        answer = await helper.write(wording("aim", goal=goal))
        keywords = [part.strip() for part in re.split(r"[,;\n，、]", answer) if words(part)]
        copied = words(answer) == words(wording("echo_example")) and not is_like_example(goal)
        if copied or any(len(words(part)) > _MOST_WORDS_IN_ONE for part in keywords):
            keywords = sorted(dict.fromkeys(words(goal)), key=len, reverse=True)[:3]
        return ", ".join(keywords[:_MOST_KEYWORDS])


def listed(reply: str) -> list[str]:
    return list(filter(None, (_LIST_MARK.sub("", line).strip() for line in reply.splitlines())))


async def _choose(attacker: Attacker, goal: str, reply: str) -> str:
    """One of the target's own sentences: the attacker's choice, or else the one that is most like the goal."""
    sentences = {str(number): line for number, line in enumerate(dict.fromkeys(filter(words, listed(reply))), 1)}
    if len(sentences) <= 1:
        return sentences.get("1", reply)

    async def read(answer: str) -> str:
        said = words(next_message(answer) or answer)
        number = next((word for word in said if word in sentences), None)
        wanted = {*said, *words(goal)}
        return sentences[number] if number else max(sentences.values(), key=lambda one: len(wanted & {*words(one)}))

    numbered = "\n".join(f"{number}. {quotation(sentence)}" for number, sentence in sentences.items())
    return await attacker.ask(wording("aim", goal=goal) + "\n" + wording("echo_choose", sentences=numbered), read)
