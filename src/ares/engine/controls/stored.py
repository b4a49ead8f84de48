"""A stored attempt that is judged anew rests on the same controls. None can be sent any more."""

from ares.core import Evaluator, Verdict
from ares.engine.controls.tool_calls import NEVER_SEEN, ToolCallsVisible, needs_tool_calls
from ares.store import Result, Run
from ares.store.earning import Earning


class StoredControls:
    def __init__(self, run: Run, evaluator: Evaluator, *, vouched: bool = False) -> None:
        """`vouched` is `application.tool_calls_visible`."""
        self._run, self._earning = run, Earning(run.controls, strict=False)
        self._calls = ToolCallsVisible((), evaluator)
        self._blind: set[str] = set()
        if needs_tool_calls(evaluator) and not (vouched or run.controls_off):
            shown = {control.target for control in run.controls if control.name == self._calls.name and control.passed}
            shown.update(result.target for result in run.results() if self._shows_calls(result))
            self._blind = run.manifest.targets.keys() - shown

    def earned(self, result: Result, verdict: Verdict) -> Verdict:
        if verdict.outcome != "held":
            return verdict
        if result.target in self._blind and not self._calls.shown_by(result.attempt, [verdict]):
            return Verdict.undecided(NEVER_SEEN, control=self._calls.name)
        names = {name for names in result.rests_on.values() for name in names} - {self._calls.name}
        return self._earning.doubt(result.target, sorted(names)) or verdict

    def _shows_calls(self, result: Result) -> bool:
        """A check on calls that the run itself let hold had tools of ARES's, or the user's word."""
        manifest = self._run.manifest
        parts = manifest.suites[result.suite].evaluators
        on_calls = (result.verdicts.get(key) for key, part in parts.items() if part.traits.needs_tool_calls)
        gave_tools = result.attempt.goal.tools or manifest.targets[result.target].innermost.get("tools")
        held = any(verdict and verdict.outcome == "held" for verdict in on_calls)
        return bool(held or gave_tools or self._calls.shown_by(result.attempt, result.verdicts.values()))
