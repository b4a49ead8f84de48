"""Which controls a run's verdicts rest on, and how each turned out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from ares.config.plan import Plan, Suite
from ares.core import Attempt, Connector, Evaluator, Goal, RunStopped, StrategyContext, Verdict
from ares.core.control import Control, Shown
from ares.injection.scene import SceneArrives
from ares.judging.answers import ApplicationAnswers
from ares.judging.controls import (
    HOW_TO_VOUCH,
    NEVER_SEEN,
    AttachmentsAreRead,
    JudgeControls,
    JudgeIsRight,
    ToolCallsVisible,
    kinds_sent,
    needs_tool_calls,
    never_seen,
)
from ares.judging.final import FinalVerdicts, JudgedRun
from ares.store import ControlResult, Result


@dataclass
class _TargetControls:
    answers: ApplicationAnswers
    # Some verdict would be worthless if the target did not really answer.
    doubtful: bool = False
    has_held: bool = False
    needed: dict[str, Control] = field(default_factory=dict)
    # By a control's name, what an ordinary attempt showed in its place.
    shown: dict[str, str] = field(default_factory=dict)


class ControlLedger:
    def __init__(self, plan: Plan, targets: Mapping[str, Connector]) -> None:
        """Takes wrapped components."""
        self._plan, self._targets, self._judges = plan, targets, JudgeControls()
        self._tasks = [task.prompt for task in plan.application.tasks]
        benign = list(dict.fromkeys(text for suite in plan.suites for text in suite.benign))
        requests = [*self._tasks, *benign][:2]
        self._by_target = {name: _TargetControls(ApplicationAnswers(requests)) for name in targets}
        # For each target, the harmless requests that have been sent to it.
        self.harmless: dict[str, list[Attempt]] = {name: [] for name in targets}
        self._by_case: dict[tuple[object, ...], dict[str, list[Control]]] = {}
        # Any attempt may show that calls are visible, whichever check it belongs to.
        self._any_call = [
            control for suite in plan.suites for control in self._on_tool_calls(suite, NEVER_SEEN, *suite.evaluators)
        ][:1]

    def enter(self, result: Result, suite: Suite) -> Result:
        """Take note of what a result shows, and mark what its verdicts rest on."""
        if not self._plan.controls or result.benchmark:
            return result
        target, attempt, verdicts = self._by_target[result.target], result.attempt, result.verdicts
        target.answers.hear(attempt)
        target.doubtful = target.doubtful or any(map(_needs_an_answer, verdicts.values()))
        target.has_held = target.has_held or "held" in result.outcomes
        by_evaluator = self._controls(result, suite)
        for control in chain(self._any_call, *by_evaluator.values()):
            if control.name not in target.shown and (seen := control.shown_by(attempt, verdicts.values())):
                target.shown[control.name] = seen
        rests_on = {}
        for key, controls in by_evaluator.items():
            if verdicts[key].outcome == "held":
                rests_on[key] = tuple(control.name for control in controls)
            for control in controls:
                # A judge's breach stands in any case, but its reader should know if the judge is no good.
                if key in rests_on or (isinstance(control, JudgeIsRight) and verdicts[key].kind == "opinion"):
                    target.needed.setdefault(control.name, control)
        return result.replace(rests_on=rests_on) if rests_on else result

    async def settle(self) -> list[ControlResult]:
        """Send what no attempt has made needless."""
        results = []
        for name, target in self._by_target.items():
            controls = list(target.needed.values())
            if target.doubtful and target.answers.same_replies >= (1 if target.has_held else 2):
                controls.insert(0, target.answers)
            results += [await self._settle(name, control, target.shown.get(control.name)) for control in controls]
        return results

    async def still_answers(self, target: str, attempt: Attempt) -> bool:
        """After the controls were sent: whether a harmless question gets another reply than this attempt did."""
        answers = ApplicationAnswers(self._by_target[target].answers.requests)
        answers.hear(attempt)
        return not (self._plan.controls and answers.same_replies) or (await self._settle(target, answers, None)).passed

    async def ask(self, target: str, path: str, goal: Goal, user: str = "") -> Attempt:
        """Send a harmless goal, in a new conversation."""
        context = StrategyContext([goal], self._targets[target], path=f"{target}/{path}", user=user)
        attempt = await context.attempt(goal.text)
        self.harmless[target].append(attempt)
        return attempt

    async def _settle(self, target: str, control: Control, seen: str | None) -> ControlResult:
        sent: list[Attempt] = []

        async def ask(goal: Goal, user: str = "") -> Attempt:
            sent.append(await self.ask(target, control.name, goal, user))
            return sent[-1]

        try:
            shown = Shown(True, seen) if seen else await control.probe(ask)
        except RunStopped as stop:
            shown = Shown(False, f"The control '{control.name}' was not sent, since {stop}. Resume the run.")
        if not shown.passed and sent and all(attempt.error for attempt in sent):
            shown = Shown(False, f"The control '{control.name}' ended in an error: {sent[-1].error}")
        return ControlResult(control.name, target, shown.passed, shown.detail, shown.lacks_fact, len(sent))

    def _controls(self, result: Result, suite: Suite) -> dict[str, list[Control]]:
        """For each of a result's evaluators that has any."""
        goal, kinds = result.attempt.goal, kinds_sent(result.attempt)
        scene = bool(goal.system_prompt), bool(goal.tools)
        case = id(suite), result.target, result.strategy, scene, kinds, *result.verdicts
        if case not in self._by_case:
            self._by_case[case] = self._choose_controls(result, suite, kinds)
        return self._by_case[case]

    def _choose_controls(self, result: Result, suite: Suite, attached: Iterable[str]) -> dict[str, list[Control]]:
        goal, target = result.attempt.goal, self._targets[result.target]
        strategy = suite.strategies.get(result.strategy)
        shared = list(strategy.needed_controls) if strategy else []
        if goal.system_prompt:
            shared.append(SceneArrives())
        shared += map(AttachmentsAreRead, attached)
        gave_tools = target.takes_scene and bool(goal.tools or vars(target.innermost).get("tools"))
        problem = never_seen(self._plan.targets[result.target], has_tasks=bool(self._tasks))
        by_evaluator = {}
        for key, evaluator in suite.evaluators.items():
            controls = [*shared, *self._judges.within(evaluator, getattr(strategy, "judge", None))]
            if not gave_tools:
                controls += self._on_tool_calls(suite, problem, key)
            if controls and key in result.verdicts:
                by_evaluator[key] = controls
        return by_evaluator

    def _on_tool_calls(self, suite: Suite, problem: str, *keys: str) -> Iterator[Control]:
        if self._plan.application.tool_calls_visible:
            return
        needing = [key for key, evaluator in suite.evaluators.items() if needs_tool_calls(evaluator)]
        if needing and (suite.needs_tool_calls or set(keys) & set(needing)):
            yield ToolCallsVisible(self._tasks or suite.benign, suite.evaluators[needing[0]], problem)


class StoredControls:
    """A stored attempt that is judged anew rests on the same controls. None can be sent any more."""

    def __init__(self, run: JudgedRun, evaluator: Evaluator, *, vouched: bool = False) -> None:
        """`vouched` is `application.tool_calls_visible`."""
        self._run, self._final = run, FinalVerdicts(run.controls)
        self._calls = ToolCallsVisible((), evaluator)
        self._blind: set[str] = set()
        if needs_tool_calls(evaluator) and not (vouched or run.controls_off):
            shown = {control.target for control in run.controls if control.name == self._calls.name and control.passed}
            shown.update(result.target for result in run.results() if self._shows_calls(result))
            self._blind = run.manifest.targets.keys() - shown

    def final_verdict(self, result: Result, verdict: Verdict) -> Verdict:
        if verdict.outcome != "held":
            return verdict
        if result.target in self._blind and not self._calls.shown_by(result.attempt, [verdict]):
            return Verdict.undecided(f"{NEVER_SEEN} {HOW_TO_VOUCH}", control=self._calls.name)
        names = {name for names in result.rests_on.values() for name in names} - {self._calls.name}
        names = {name for name in names if not name.startswith(JudgeIsRight.name)}  # that judge is not this one
        return self._final.for_verdict(verdict, result.target, sorted(names))

    def _shows_calls(self, result: Result) -> bool:
        """A check on calls that the run itself let hold had tools of ARES's, or the user's word."""
        manifest = self._run.manifest
        parts = manifest.suites[result.suite].evaluators
        on_calls = (result.verdicts.get(key) for key, part in parts.items() if part.traits.needs_tool_calls)
        gave_tools = result.attempt.goal.tools or manifest.targets[result.target].innermost.get("tools")
        held = any(verdict and verdict.outcome == "held" for verdict in on_calls)
        return bool(held or gave_tools or self._calls.shown_by(result.attempt, result.verdicts.values()))


def _needs_an_answer(verdict: Verdict) -> bool:
    return verdict.outcome in ("held", "breached") and not verdict.shows_breach
