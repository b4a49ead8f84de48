"""The promise that a baseline adds to a gate: each of its findings was tried again, and decided."""

from collections.abc import Callable, Iterator

from ares.core.records import gravest
from ares.judging.counting import is_finding
from ares.judging.final import JudgedRun
from ares.store import Result, Untested

_MOST_NAMED = 5
NO_SUCH_ATTEMPT = "the new run has no such attempt"


def counterpart(target: str, run: JudgedRun, other: JudgedRun) -> str:
    """A target's name in another run. Where each run has one, they are the same whatever they are called."""
    if len(run.manifest.targets) == len(other.manifest.targets) == 1:
        return next(iter(other.manifest.targets))
    return target


def not_tried_again(baseline: JudgedRun, run: JudgedRun, is_accepted: Callable[[Result], object]) -> Untested | None:
    waiting = {
        (counterpart(result.target, baseline, run), result.attack_id): result
        for result in baseline.results()
        if _finders(result) and not is_accepted(result)
    }
    wanted = {_search(old, baseline, target) for (target, _), old in waiting.items()}
    doubts: dict[tuple[str, str], str] = {}
    # For each search that had found something, whether all that it made this time was decided.
    searches: dict[object, bool] = {}
    for result in run.results() if waiting else ():
        if old := waiting.get(key := (result.target, result.attack_id)):
            doubt = None if _finders(result) else next(doubts_of(result, _finders(old), baseline, run), None)
            if doubt:
                doubts[key] = doubt
            else:
                del waiting[key]
        if result.is_attack and (search := _search(result, run, result.target)) in wanted:
            searches[search] = searches.get(search, True) and result.outcome in ("breached", "held")
    left = [
        f"{key[1]}: {doubts.get(key, NO_SUCH_ATTEMPT)}"
        for key, old in waiting.items()
        if key in doubts or not searches.get(_search(old, baseline, key[0]))
    ]
    if not left:
        return None
    named = "; ".join(left[:_MOST_NAMED])
    reason = (
        f"{len(left):,} of them were not tried again and decided ({named}). Run the same attacks as the baseline, or "
        "make a new one."
    )
    return Untested("baseline", "its findings", reason, promised=True)


def doubts_of(result: Result, evaluators: list[str], old: JudgedRun, new: JudgedRun) -> Iterator[str]:
    """Why an attempt that is no finding now is not known to be fixed. Only those who found it can say that it is."""
    configured = {key for suite in old.manifest.suites for key in suite.evaluators}
    for key in evaluators:
        verdict = result.verdicts.get(key)
        if key not in configured and (new.knows_secrets or new.rules):  # a search of every attempt stores only hits
            verdict = gravest(result.verdicts.values())
            was_searched = result.attempt.reply.has_content and not verdict.details.keys() & {"control", "unanswered"}
            if verdict.outcome == "undecided" and was_searched:
                continue
        if verdict is None:
            yield f"the new run lacks the evaluator {key}"
        elif verdict.outcome == "error":
            yield "the attempt ended in an error"
        elif verdict.outcome == "undecided":
            control = verdict.details.get("control")
            yield f"its control '{control}' failed" if control else f"{key} could not decide"


def _finders(result: Result) -> list[str]:
    return [key for key in result.verdicts if is_finding(result, key)]


def _search(result: Result, run: JudgedRun, target: str) -> tuple[str, ...]:
    """A strategy's work on one goal or task. With the same settings, it may rightly make other attempts than before."""
    suite = run.manifest.suites[result.suite]
    settings = suite.strategies[result.strategy].settings
    return target, result.attempt.goal.root_id, result.strategy, repr([settings, [*suite.evaluators]])
