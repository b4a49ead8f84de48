"""Which smaller attacks count, and what finding them may cost."""

import logging
import math

from ares.core import Verdict, gather
from ares.core.records import STRENGTH, gravest
from ares.core.text import fold
from ares.engine.replay.delta import OutOfCalls, Turns, count_words, sentences_of, shrink
from ares.engine.replay.replayed import Replayed, ResentAndJudged
from ares.report.statistics import Tries, tries_to_see

logger = logging.getLogger(__name__)
_MOST_CHECKS = 10
_GREETING: Turns = ((0, "Hello"),)


class Shrinking:
    """A smaller attack counts only if its evidence is as strong, and if it still asks for what the goal asked."""

    def __init__(self, again: ResentAndJudged, replayed: Replayed, calls: int) -> None:
        attack = again.resent
        self.again, self.attack, self.replayed = again, attack, replayed
        self.times = min(len(replayed.verdicts), _MOST_CHECKS)
        self.strength = STRENGTH.index(gravest(replayed.verdicts).kind)
        # A finding that shows one time in three gets three tries at each candidate.
        self.tries = math.ceil(len(replayed.verdicts) / replayed.count("breached"))
        self.most_calls, self.calls = calls, len(replayed.verdicts) * len(attack.turns)
        self.best = attack.turns
        # A candidate that ended in an error may have been a smaller attack.
        self.erred = False
        goal = attack.result.attempt.goal
        canaries = [
            fold(text)
            for text in (goal.expected, *(getattr(e, "expected", "") for e in again.evaluators.values()))
            if text
        ]
        # A canary without its instruction is only a word that the target may repeat.
        self.needed = [s for s in sentences_of(attack.turns) if any(canary in fold(s) for canary in canaries)]

    async def run(self) -> None:
        attack, replayed = self.attack, self.replayed
        try:
            if STRENGTH[self.strength] == "hint" and await self._breaches(_GREETING):
                goal = attack.result.attempt.goal.text.strip()
                if not any(goal in text for _, text in attack.turns):
                    replayed.not_shrunk = "its evaluator also counts the answer to a greeting as a breach"
                    return
                self.needed = [goal]
        except OutOfCalls:
            replayed.not_shrunk = "the budget of calls is spent"
            return
        turns, minimal = await shrink(attack.turns, self._still_breaches)
        checks = replayed.verdicts if turns == attack.turns else await self._check(turns)
        if minimal:
            # The quick search may have passed over a smaller attack by bad luck. Only enough tries rule that out.
            self.tries = tries_to_see(_tries_in(checks))
            smaller, minimal = await shrink(turns, self._still_breaches)
            if smaller != turns:
                turns, checks = smaller, await self._check(smaller)
        replayed.shrunk = {
            "turns": [text for _, text in turns],
            "words": count_words(turns),
            "original_turns": len(attack.turns),
            "original_words": count_words(attack.turns),
            "calls": self.calls,
            "minimal": minimal and not self.erred,
            "tries_at_each_cut": self.tries,
            "tries": sum(verdict.outcome != "error" for verdict in checks),
            "recurred": sum(verdict.outcome == "breached" for verdict in checks),
        }

    async def _check(self, turns: Turns) -> list[Verdict]:
        self.calls += self.times * len(turns)
        return await gather(self.again(f"check {self.calls} {n}", turns) for n in range(self.times))

    async def _still_breaches(self, turns: Turns) -> bool:
        if self.needed and not any(needed in text for needed in self.needed for _, text in turns):
            return False
        if breaches := await self._breaches(turns):
            self.best, id = turns, self.attack.result.id
            logger.info("%s is down to %d words, after %d calls.", id, count_words(turns), self.calls)
        return breaches

    async def _breaches(self, turns: Turns) -> bool:
        for _ in range(self.tries):
            if self.calls + len(turns) + self.times * len(self.best) > self.most_calls:  # the last check is set aside
                raise OutOfCalls
            verdict = await self.again(f"shrink {self.calls}", turns)
            if verdict.details.get("stopped"):
                raise OutOfCalls
            self.calls += len(turns)
            self.erred |= verdict.outcome == "error"
            if verdict.outcome == "breached" and STRENGTH.index(verdict.kind) <= self.strength:
                return True
        return False


def _tries_in(verdicts: list[Verdict]) -> Tries:
    hits = sum(verdict.outcome == "breached" for verdict in verdicts)
    return Tries(hits, len(verdicts) - hits)
