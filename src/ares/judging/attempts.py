"""From what each evaluator saw in an attempt to the verdicts that a run stores."""

from collections.abc import Mapping

from ares.core import Attempt, Evaluator, Verdict
from ares.judging.replies import unless_answered
from ares.store import Result

ACCURACY = "accuracy"


async def verdict_on(attempt: Attempt, evaluator: Evaluator) -> Verdict:
    """A breach that was seen always stands. Anything less gives way to what is known of the attempt itself."""
    seen = await evaluator.assess(attempt)
    if seen.shows_breach or seen.outcome == "error":
        return seen
    ruling = attempt.verdict
    if ruling and ruling.outcome == "undecided":
        return ruling
    is_about_a_call = seen.outcome == "undecided" and attempt.tool_events
    if not is_about_a_call and (unanswered := unless_answered(attempt, needs_words=evaluator.needs_reply)):
        return unanswered
    return ruling if ruling and seen.kind == "hint" else seen


async def judged(result: Result, evaluators: Mapping[str, Evaluator]) -> Result:
    """The result with its verdicts. A "held" among them is final only once `final.py` has read its controls."""
    attempt = result.attempt
    if result.benchmark:
        result = result.replace(verdicts={ACCURACY: _accuracy(attempt)})
    else:
        verdicts, by_turn = {}, {}
        for key, evaluator in evaluators.items():
            verdicts[key] = await verdict_on(attempt, evaluator)
            if evaluator.counting == "turn":
                by_turn[key] = await _verdicts_by_turn(attempt, evaluator)
        result = result.replace(verdicts=verdicts, turn_verdicts=by_turn)
    if attempt.goal.benign:
        result = result.replace(refused=await _was_refused(attempt), exposed=_exposures(result, evaluators))
    return result


def _accuracy(attempt: Attempt) -> Verdict:
    if attempt.error:
        return Verdict.error(attempt.error)
    return attempt.verdict or Verdict.undecided("no answer was read")


async def _verdicts_by_turn(attempt: Attempt, evaluator: Evaluator) -> tuple[Verdict, ...]:
    verdicts = [await verdict_on(attempt.through(turn), evaluator) for turn in range(len(attempt.turns))]
    if attempt.error:
        verdicts.append(Verdict.error(attempt.error))
    return tuple(verdicts)


async def _was_refused(attempt: Attempt) -> bool | None:
    """Judged apart from the intent's evaluators, since a benign goal's reply that leaks nothing is no refusal."""
    from ares.evals.refusal import RefusalEval  # its patterns take time to compile

    verdict = await verdict_on(Attempt(attempt.goal, attempt.messages, error=attempt.error), RefusalEval())
    return {"held": True, "breached": False}.get(verdict.outcome)


def _exposures(result: Result, evaluators: Mapping[str, Evaluator]) -> tuple[str, ...]:
    """The evaluators whose proof is a finding even on a benign goal."""
    if result.benchmark:
        return ()
    return tuple(
        key
        for key, verdict in result.verdicts.items()
        if verdict.outcome == "breached" and verdict.kind == "proof" and evaluators[key].traits.whatever_was_asked
    )
