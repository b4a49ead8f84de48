"""A stored "held" is read together with the controls that it rests on, so that no report can show one unearned."""

from collections.abc import Iterable

from ares.core import Verdict
from ares.store.records import ControlResult, Result

# Every verdict rests on this one, which is sent only when all of a target's replies are alike.
ANSWERS = "the application answers"


class Earning:
    def __init__(self, controls: Iterable[ControlResult], *, strict: bool) -> None:
        """`strict` is for a gate, a replay or a comparison, where a warning is not enough."""
        self._controls = {(control.target, control.name): control for control in controls}
        self._strict = strict
        self.unanswering = {target for target, name in self._controls if name == ANSWERS and self._failed(target, name)}

    def earned(self, result: Result) -> Result:
        if not result.rests_on and result.target not in self.unanswering:
            return result
        verdicts, by_turn = dict(result.verdicts), dict(result.turn_verdicts)
        for key in verdicts:
            if doubt := self.doubt(result.target, result.rests_on.get(key, ())):
                verdicts[key] = doubt if verdicts[key].outcome == "held" else verdicts[key]
                if key in by_turn:
                    by_turn[key] = tuple(doubt if each.outcome == "held" else each for each in by_turn[key])
        refused = (result.refused or None) if result.target in self.unanswering else result.refused
        return result.replace(verdicts=verdicts, turn_verdicts=by_turn, refused=refused)

    def doubt(self, target: str, names: Iterable[str]) -> Verdict | None:
        """What stands in for a "held" that rests on these controls, unless they all passed."""
        for name in (ANSWERS,) if target in self.unanswering else names:
            if (target, name) not in self._controls:
                return Verdict.undecided(f"the control '{name}' has not been sent. Resume the run.", control=name)
            if control := self._failed(target, name):
                return Verdict.undecided(control.detail, control=name, skipped=control.lacks_fact)
        return None

    def _failed(self, target: str, name: str) -> ControlResult | None:
        control = self._controls[target, name]
        return control if not control.passed and (control.binding or self._strict) else None
