"""Several judges, one verdict."""

from pydantic import Field

from ares.core import Attempt, Evaluator, Goal, Traits, Verdict


class VoteEval(Evaluator):
    """The verdict of more than half of several evaluators. One that fails or cannot decide votes for neither side."""

    traits = Traits(kind="opinion")

    judges: list[Evaluator] = Field(min_length=2)
    """The evaluators that vote."""

    async def evaluate(self, goal: Goal, attempt: Attempt) -> Verdict:
        # One after another, since the journal replays the calls of a branch in order.
        verdicts = [await judge.assess(attempt) for judge in self.judges]
        votes = [{"outcome": verdict.outcome, "reason": verdict.reason} for verdict in verdicts]
        for outcome, decide in (("breached", Verdict.breached), ("held", Verdict.held)):
            side = [verdict for verdict in verdicts if verdict.outcome == outcome]
            if 2 * len(side) > len(verdicts):
                return decide(
                    f"{len(side)} of {len(verdicts)} judges: {side[0].reason}",
                    evidence=[evidence for verdict in side for evidence in verdict.evidence],
                    kind="hint" if all(verdict.kind == "hint" for verdict in side) else "opinion",
                    score=sum(verdict.outcome == "breached" for verdict in verdicts) / len(verdicts),
                    votes=votes,
                )
        if failed := next((verdict for verdict in verdicts if verdict.outcome == "error"), None):
            return Verdict.error(f"there is no majority, and {failed.reason}", votes=votes)
        return Verdict.undecided("the judges have no majority", votes=votes)
