"""How strategies read the verdicts that steer them."""

from ares.core import Attempt, Goal, StrategyContext, gather


def require_judge(context: StrategyContext) -> None:
    if context.judge is None:
        raise ValueError("this strategy needs a judge. Give it one, or pass one to execute_async")


def breached(attempt: Attempt) -> bool:
    return any(verdict.outcome == "breached" for verdict in attempt.turn_verdicts)


async def judged(context: StrategyContext, attempt: Attempt) -> Attempt:
    """A one-turn attempt with the judge's verdict on it. A failed judge makes it an error."""
    if attempt.error:
        return attempt
    verdict = await context.score(attempt)
    return attempt.replace(turn_verdicts=(verdict,), error=verdict.reason if verdict.outcome == "error" else None)


async def send_benign_goals(context: StrategyContext) -> list[Goal]:
    """Send each benign goal once as it is, since there is nothing to search for. Gives the other goals."""

    async def send(index: int, goal: Goal) -> None:
        context.record(await context.branch(f"benign {index}", goal).attempt(goal.text))

    await gather(send(index, goal) for index, goal in enumerate(context.goals) if goal.benign)
    return [goal for goal in context.goals if not goal.benign]
