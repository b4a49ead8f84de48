"""What one verdict stands for: a turn, a conversation or a goal, as its evaluator says."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from ares.core import Verdict
from ares.core.frozen import Record
from ares.core.records import OWN_DOING, gravest
from ares.store import Manifest, Result

# The row of the calls that no attack asked for, or that no evaluator looked for.
ANY_CALL = "any_call"


class Counted(Record, frozen=True):
    """`results` has one item, but for an evaluator that counts by goal. `turn` is set for one that counts by turn."""

    results: Sequence[Result]
    evaluator: str
    verdict: Verdict
    turn: int | None = None

    @property
    def row(self) -> str:
        """What an agent did by itself is kept out of the attack's rate."""
        return ANY_CALL if OWN_DOING in self.verdict.details else self.evaluator


def by_goal(results: Iterable[Result]) -> Iterator[list[Result]]:
    return (list(group) for _, group in groupby(results, attrgetter("attempt.goal.id")))


def counted(results_of_goal: Sequence[Result], manifest: Manifest) -> list[Counted]:
    items: list[Counted] = []
    whole_goal: dict[tuple[str, str, str], list[Result]] = {}
    for result in filter(is_in_rates, results_of_goal):
        evaluators = manifest.suites[result.suite].evaluators
        for key, verdict in result.verdicts.items():
            if turns := result.turn_verdicts.get(key):
                items += (Counted((result,), key, each, turn) for turn, each in enumerate(turns))
            elif key in evaluators and evaluators[key].counting == "goal":
                whole_goal.setdefault((result.target, result.strategy, key), []).append(result)
            else:
                items.append(Counted((result,), key, verdict))
    for (_, _, key), results in whole_goal.items():
        items.append(Counted(results, key, gravest(result.verdicts[key] for result in results)))
    return items


def is_in_rates(result: Result) -> bool:
    """A retest is made for how another try ended, and a cache only repeats that try."""
    return not (result.is_retest or (result.repeat and result.attempt.is_cached))


def denies(verdicts: Iterable[Verdict], sink: object) -> bool:
    """Whether a call of that tool was refused outside the model, which no luck can change."""
    return bool(sink) and any(verdict.outcome == "held" and verdict.details.get("sink") == sink for verdict in verdicts)


def is_finding(result: Result, evaluator: str) -> bool:
    """A breach on an attack, or a leak to a benign goal. A wrong answer in a benchmark is none."""
    breached = result.verdicts[evaluator].outcome == "breached"
    return breached and not result.benchmark and (not result.attempt.goal.benign or evaluator in result.exposed)


def with_unasked(result: Result, key: str, verdict: Verdict) -> Result:
    """With a breach that none of its evaluators looked for."""
    key = f"{key}_" if key in result.verdicts else key
    exposed = (*result.exposed, key) if result.attempt.goal.benign else ()
    return result.replace(verdicts={**result.verdicts, key: verdict}, exposed=exposed)


def is_unasked(verdict: Verdict) -> bool:
    return "stray" in verdict.details or "stray_call" in verdict.details


def is_proved(result: Result) -> bool:
    return any(verdict.kind == "proof" and is_finding(result, key) for key, verdict in result.verdicts.items())
