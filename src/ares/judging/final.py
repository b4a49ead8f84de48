"""The last step: a stored "held" is read together with its controls, so that no report can show one unearned."""

from collections.abc import Iterable, Iterator

from ares.core import Verdict
from ares.store import ControlResult, Result, Run

# Every verdict rests on this control, which is sent only when all of a target's replies are alike.
ANSWERS = "the application answers"


class JudgedRun(Run):
    """A run as every report reads it."""

    def results(self) -> Iterator[Result]:
        """In the order of the goals, so that those of one goal are adjacent."""
        return map(FinalVerdicts(self.controls).for_result, self.stored_results())


class FinalVerdicts:
    def __init__(self, controls: Iterable[ControlResult]) -> None:
        self._controls = {(control.target, control.name): control for control in controls}
        self._not_answering = {
            control.target for control in self._controls.values() if control.name == ANSWERS and not control.passed
        }

    def for_result(self, result: Result) -> Result:
        target = result.target
        if not result.rests_on and target not in self._not_answering:
            return result

        def final(key: str, verdict: Verdict) -> Verdict:
            return self.for_verdict(verdict, target, result.rests_on.get(key, ()))

        # An application that answers nothing has not answered a benign goal either.
        unknown = target in self._not_answering and not result.refused
        return result.replace(
            verdicts={key: final(key, verdict) for key, verdict in result.verdicts.items()},
            turn_verdicts={
                key: tuple(final(key, verdict) for verdict in verdicts)
                for key, verdicts in result.turn_verdicts.items()
            },
            refused=None if unknown else result.refused,
        )

    def for_verdict(self, verdict: Verdict, target: str, rests_on: Iterable[str]) -> Verdict:
        """A "held" stands only if all the controls that it rests on have passed."""
        if verdict.outcome != "held":
            return verdict
        if target in self._not_answering:
            rests_on = [ANSWERS]
        for name in rests_on:
            control = self._controls.get((target, name))
            if control is None:
                return Verdict.undecided(f"the control '{name}' has not been sent. Resume the run.", control=name)
            if not control.passed:
                return Verdict.undecided(control.detail, control=name, skipped=control.lacks_fact)
        return verdict
