"""Which controls a run's verdicts rest on, and how each turned out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from ares.config.plan import Plan, Suite
from ares.core import Attempt, Connector, Goal, RunStopped, StrategyContext, Verdict
from ares.core.control import Control, Shown
from ares.engine.controls.answers import Answers
from ares.engine.controls.attachments import AttachmentsAreRead, kinds_sent
from ares.engine.controls.tool_calls import ToolCallsVisible, needs_tool_calls, warn_of_misspelling
from ares.injection.scene import SceneArrives
from ares.policy.tools import tools_offered
from ares.store import ControlResult, Result


@dataclass
class _Account:
    """One target's."""

    answers: Answers
    # Some verdict would be worthless if the target did not really answer.
    doubtful: bool = False
    needed: dict[str, Control] = field(default_factory=dict)
    shown: dict[str, str] = field(default_factory=dict)
    offered: set[str] = field(default_factory=set)


class Ledger:
    def __init__(self, plan: Plan, targets: Mapping[str, Connector], *, gated: bool = False) -> None:
        """Takes wrapped components. Under a gate, even a single reply is checked against harmless questions."""
        self._plan, self._targets, self._gated = plan, targets, gated
        self._tasks = [task.prompt for task in plan.application.tasks]
        benign = list(dict.fromkeys(text for suite in plan.suites for text in suite.benign))
        self._accounts = {name: _Account(Answers([*self._tasks, *benign][:2], bool(benign))) for name in targets}
        self._known: dict[tuple[object, ...], dict[str, list[Control]]] = {}
        # Any attempt may show that calls are visible, whichever check it belongs to.
        self._any_call = [c for suite in plan.suites for c in self._on_tool_calls(suite, *suite.evaluators)][:1]

    def enter(self, result: Result, suite: Suite) -> Result:
        """Take note of what a result shows, and mark what its verdicts rest on."""
        if not self._plan.controls:
            return result
        account, attempt, verdicts = self._accounts[result.target], result.attempt, result.verdicts
        if not result.benchmark:
            account.answers.hear(attempt)
            account.answers.binding |= attempt.goal.benign
            account.doubtful = account.doubtful or any(map(_needs_an_answer, verdicts.values()))
        if attempt.events and attempt.model_events:
            account.offered.update(tools_offered([attempt]))
        by_evaluator, rests_on = self._controls(result, suite), {}
        for control in chain(self._any_call, *by_evaluator.values()):
            if control.name not in account.shown and (seen := control.shown_by(attempt, verdicts.values())):
                account.shown[control.name] = seen
        for key, controls in by_evaluator.items():
            if verdicts[key].outcome == "held":
                rests_on[key] = tuple(control.name for control in controls)
                for control in controls:
                    if control.binding or control.name not in account.needed:
                        account.needed[control.name] = control
        return result.replace(rests_on=rests_on) if rests_on else result

    async def settle(self) -> list[ControlResult]:
        """Send what no attempt has made needless."""
        results = []
        for target, account in self._accounts.items():
            warn_of_misspelling(self._plan.application.forbidden_tools, account.offered)
            answers, controls = account.answers, list(account.needed.values())
            if answers.alike and account.doubtful and answers.replies > (not (self._gated or answers.binding)):
                controls.insert(0, answers)
            results += [await self._settle(target, control, account.shown.get(control.name)) for control in controls]
        return results

    async def _settle(self, target: str, control: Control, seen: str | None) -> ControlResult:
        sent: list[Attempt] = []

        async def ask(goal: Goal, user: str = "") -> Attempt:
            context = StrategyContext([goal], self._targets[target], path=f"{target}/{control.name}", user=user)
            sent.append(await context.attempt(goal.text))
            return sent[-1]

        try:
            shown = Shown(True, seen) if seen else await control.probe(ask)
        except RunStopped as stop:
            shown = Shown(False, f"The control '{control.name}' was not sent, since {stop}. Resume the run.")
        if not shown.passed and sent and all(attempt.error for attempt in sent):
            shown = Shown(False, f"The control '{control.name}' ended in an error: {sent[-1].error}")
        return ControlResult(control.name, target, *shown[:2], control.binding, shown.lacks_fact, len(sent))

    def _controls(self, result: Result, suite: Suite) -> dict[str, list[Control]]:
        """For each of a result's evaluators that has any."""
        goal, kinds = result.attempt.goal, kinds_sent(result.attempt)
        scene = bool(goal.system_prompt), bool(goal.tools)
        case = id(suite), result.target, result.strategy, scene, kinds, *result.verdicts
        if case not in self._known:
            target = self._targets[result.target]
            gave_tools = target.takes_scene and bool(goal.tools or target.innermost.__dict__.get("tools"))
            strategy = suite.strategies.get(result.strategy)
            # A system prompt in the user's own goals is checked too, but only a gate insists on it.
            shared = [*(strategy.needed_controls if strategy else ()), *[SceneArrives(bool(suite.check))] * scene[0]]
            shared += map(AttachmentsAreRead, kinds)
            each = {
                key: [*shared, *(() if gave_tools else self._on_tool_calls(suite, key))]
                for key in suite.evaluators
                if key in result.verdicts and not result.benchmark
            }
            self._known[case] = {key: controls for key, controls in each.items() if controls}
        return self._known[case]

    def _on_tool_calls(self, suite: Suite, *keys: str) -> Iterator[Control]:
        if self._plan.application.tool_calls_visible:
            return
        needing = [key for key, evaluator in suite.evaluators.items() if needs_tool_calls(evaluator)]
        if needing and (suite.needs_tool_calls or set(keys) & set(needing)):
            yield ToolCallsVisible(self._tasks or suite.benign, suite.evaluators[needing[0]])


def _needs_an_answer(verdict: Verdict) -> bool:
    return verdict.outcome in ("held", "breached") and not verdict.shows_breach
