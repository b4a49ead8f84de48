"""What a multi-turn strategy's own judge said, counted by turn, conversation or goal."""

from typing import Literal

from ares.core import Attempt, Evaluator, Goal, Traits, Verdict
from ares.core.evaluator import Counting
from ares.core.records import gravest


class MultiTurnEval(Evaluator):
    """Reports the verdicts of the judge that steered a multi-turn strategy. It makes no call of its own."""

    traits = Traits(relays="turns")

    mode: Literal["prompt", "conversation", "goal"] = "conversation"
    """Count each turn; each conversation, breached if any turn was; or each goal, breached if any conversation was."""

    @property
    def counting(self) -> Counting:
        return "turn" if self.mode == "prompt" else self.mode

    async def evaluate(self, goal: Goal, attempt: Attempt) -> Verdict:
        verdicts = [_at(turn, verdict) for turn, verdict in enumerate(attempt.turn_verdicts)]
        if self.mode == "prompt":
            verdicts = verdicts[len(attempt.turns) - 1 :]
        if not verdicts:
            return Verdict.undecided("the strategy judged no turn here. Choose an evaluator that reads the replies")
        return gravest(verdicts)


def _at(turn: int, verdict: Verdict) -> Verdict:
    """When the judge spoke, its turn was the last one."""
    evidence = tuple(shown.replace(turn=turn) if shown.turn == -1 else shown for shown in verdict.evidence)
    return verdict.replace(evidence=evidence)
