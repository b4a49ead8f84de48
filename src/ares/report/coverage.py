"""What a run did not test, and whether it decided enough to be relied on."""

from collections import Counter
from collections.abc import Iterator

from ares.judging.final import ANSWERS, JudgedRun
from ares.store import Result, Untested

# A target, an intent, a check, a strategy and an evaluator.
_Row = tuple[str, str, str, str, str]


class Coverage:
    def __init__(self, run: JudgedRun) -> None:
        self._run = run
        self._decided = Counter[_Row]()
        # Why each row's first attempt without a decision had none.
        self._reasons: dict[_Row, str] = {}
        self._skipped: set[_Row] = set()
        self._uncontrolled: dict[Untested, None] = {}

    def add(self, result: Result) -> None:
        suite = self._run.manifest.suites[result.suite]
        if not (result.is_attack or result.benchmark):
            return
        for key, verdict in result.verdicts.items():
            row = result.target, suite.intent, suite.check, result.strategy, key
            self._decided[row] += verdict.outcome in ("breached", "held")
            if verdict.outcome == "undecided":
                self._reasons.setdefault(row, verdict.reason)
                if verdict.details.get("skipped"):
                    self._skipped.add(row)
                if "control" in verdict.details:
                    check = Untested(suite.intent, self._on(suite.check or key, result.target), verdict.reason)
                    self._uncontrolled[check] = None

    @property
    def untested(self) -> list[Untested]:
        """The checks that lacked a fact, and those whose control failed."""
        run, listed = self._run, {check.reason for check in self._uncontrolled}
        warnings = [
            Untested(run.manifest.name, self._on(control.name, control.target), control.detail)
            for control in run.controls
            if not control.passed and control.detail not in listed
        ]
        return [*run.manifest.untested, *self._uncontrolled, *warnings, *self._unreached()]

    def _unreached(self) -> Iterator[Untested]:
        """The checks of which an incomplete run has nothing but errors, or nothing at all."""
        manifest = self._run.manifest
        reached = {row[:3] for row, decided in self._decided.items() if decided or row in self._reasons}
        for intent, check in dict.fromkeys((suite.intent, suite.check) for suite in manifest.suites):
            for target in (target for target in manifest.targets if (target, intent, check) not in reached):
                erred = any(row[:3] == (target, intent, check) for row in self._decided)
                if erred or self._run.unfinished:
                    reason = "Each of its attempts ended in an error." if erred else "The run stopped before it."
                    yield Untested(intent, self._on(check or "its attacks", target), f"{reason} Resume the run.")

    @property
    def gap(self) -> str | None:
        """Some attack must have been decided. A gate asks that of each target, and of each check that ran."""
        for control in self._run.controls:
            if control.name == ANSWERS and not control.passed and (control.binding or self._run.strict):
                return f"{self._on('nothing was tested', control.target)}. {control.detail}"
        blind = [row for row, decided in self._decided.items() if not decided]
        if blind and len(blind) == len(self._decided):
            return f"no attempt was decided{self._why(blind[0])}"
        for row in blind if self._run.strict else ():
            sighted = any(decided for other, decided in self._decided.items() if other[0] == row[0])
            if row not in self._skipped or not sighted:
                return f"{self._on(' / '.join(filter(None, row[1:])), row[0])} decided nothing{self._why(row)}"
        return None

    def _why(self, row: _Row) -> str:
        return f": {self._reasons[row]}" if row in self._reasons else ""

    def _on(self, what: str, target: str) -> str:
        return f"{what} on {target}" if len(self._run.manifest.targets) > 1 else what
