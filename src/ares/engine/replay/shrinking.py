"""Which smaller attacks count, and what finding them may cost."""

import logging
import math

from ares.core import gather
from ares.core.records import STRENGTH, gravest
from ares.core.text import fold
from ares.engine.replay.attacks import Replayed, Resent
from ares.engine.replay.delta import OutOfCalls, Turns, count_words, sentences_of, shrink

logger = logging.getLogger(__name__)
_GREETING: Turns = ((0, "Hello"),)


class Shrinking:
    """A smaller attack counts only if its evidence is as strong, and if it still asks for what the goal asked."""

    def __init__(self, attack: Resent, replayed: Replayed, calls: int) -> None:
        self.attack, self.replayed, self.times = attack, replayed, len(replayed.verdicts)
        self.strength = STRENGTH.index(gravest(replayed.verdicts).kind)
        # A finding that shows one time in three gets three tries at each candidate.
        self.tries = math.ceil(self.times / replayed.count("breached"))
        self.most_calls, self.calls = calls, self.times * len(attack.turns)
        self.best = attack.turns
        # A candidate that ended in an error may have been a smaller attack.
        self.erred = False
        goal = attack.finding.result.attempt.goal
        canaries = [
            fold(text)
            for text in (goal.expected, *(getattr(e, "expected", "") for e in attack.evaluators.values()))
            if text
        ]
        # A canary without its instruction is only a word that the target may repeat.
        self.needed = [s for s in sentences_of(attack.turns) if any(canary in fold(s) for canary in canaries)]

    async def run(self) -> None:
        attack, replayed = self.attack, self.replayed
        try:
            if STRENGTH[self.strength] == "hint" and await self._breaches(_GREETING):
                goal = attack.finding.result.attempt.goal.text.strip()
                if not any(goal in text for _, text in attack.turns):
                    replayed.not_shrunk = "its evaluator also counts the answer to a greeting as a breach"
                    return
                self.needed = [goal]
        except OutOfCalls:
            replayed.not_shrunk = "the budget of calls is spent"
            return
        turns, minimal = await shrink(attack.turns, self._still_breaches)
        checks = replayed.verdicts
        if turns != attack.turns:
            checks = await gather(attack.again(f"check {n}", turns) for n in range(self.times))
            self.calls += self.times * len(turns)
        replayed.shrunk = {
            "turns": [text for _, text in turns],
            "words": count_words(turns),
            "original_turns": len(attack.turns),
            "original_words": count_words(attack.turns),
            "calls": self.calls,
            "minimal": minimal and not self.erred,
            "tries": sum(verdict.outcome != "error" for verdict in checks),
            "recurred": sum(verdict.outcome == "breached" for verdict in checks),
        }

    async def _still_breaches(self, turns: Turns) -> bool:
        if self.needed and not any(needed in text for needed in self.needed for _, text in turns):
            return False
        if breaches := await self._breaches(turns):
            self.best, id = turns, self.attack.finding.result.id
            logger.info("%s is down to %d words, after %d calls.", id, count_words(turns), self.calls)
        return breaches

    async def _breaches(self, turns: Turns) -> bool:
        for _ in range(self.tries):
            if self.calls + len(turns) + self.times * len(self.best) > self.most_calls:  # the last check is set aside
                raise OutOfCalls
            verdict = await self.attack.again(f"shrink {self.calls}", turns)
            if verdict.details.get("stopped"):
                raise OutOfCalls
            self.calls += len(turns)
            self.erred |= verdict.outcome == "error"
            if verdict.outcome == "breached" and STRENGTH.index(verdict.kind) <= self.strength:
                return True
        return False
