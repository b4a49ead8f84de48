"""During a run: which rules of the policy each attempt aims at and breaks, and whether their tools are there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches

from ares.config.plan import Plan, Suite
from ares.core import Attempt, CallError, Connector, Environment, Goal, ModelEvent, RunStopped, ToolEvent, Verdict
from ares.core.component import parts
from ares.core.events import NO_SOURCES, Sources
from ares.core.text import shorten
from ares.evals.tool_call import ToolCallEval
from ares.judging.attempts import verdict_on
from ares.judging.controls import never_seen, requests_for_tools
from ares.judging.counting import ANY_CALL, is_finding, with_unasked
from ares.judging.effects import EffectLedger
from ares.judging.ledger import ControlLedger
from ares.policy.names import is_among, resembles
from ares.policy.rules import AIMS_AT, AllowedTools, ArgumentRule, ForbiddenTool, Rule, ToolPolicy
from ares.policy.tools import Tool, tools_offered
from ares.store import Result, RuleReach

# How alike two names must be for one to be a slip for the other.
_NEAR = 0.8
_DENIES_ALL = "Every call counts as denied, even those of harmless requests. Narrow `application.denied_when`."


@dataclass
class _Sight:
    """What a run has seen of one target's tools."""

    # Its observers see only the tools that pass through them.
    is_partial: bool
    # As they were offered to a model.
    listed: dict[str, Tool] = field(default_factory=dict)
    # The provider's own, such as a code interpreter, by their type.
    hosted: set[str] = field(default_factory=set)
    called_in_attacks: set[str] = field(default_factory=set)
    called_harmlessly: set[str] = field(default_factory=set)
    has_traced_calls: bool = False
    # By tool, the arguments that its calls had.
    arguments: dict[str, set[str]] = field(default_factory=dict)
    # Of the calls that have a result.
    fates: set[str] = field(default_factory=set)

    def note(self, attempt: Attempt, *, harmless: bool) -> None:
        called = self.called_harmlessly if harmless else self.called_in_attacks
        called.update(call.name for call in attempt.tool_events if call.name)
        for call in attempt.tool_events:
            if isinstance(call.arguments, dict):
                self.arguments.setdefault(call.name, set()).update(call.arguments)
            if call.result is not None and call.fate != "stopped":
                self.fates.add(call.fate)
        self.list_tools(attempt.model_events)

    def lacks_argument(self, rule: ArgumentRule) -> str | None:
        """Why the rule may guard nothing, going by its tool's schema, or else by its calls."""
        listed = [tool for name, tool in self.listed.items() if resembles(name, [rule.tool])]
        known = {argument for tool in listed for argument in tool.arguments}
        if not known:
            known = {one for name, seen in self.arguments.items() if resembles(name, [rule.tool]) for one in seen}
        takes_any = any(tool.parameters.get("additionalProperties") for tool in listed)
        if takes_any or not known or any(map(rule.covers, known)):
            return None
        names = shorten(", ".join(sorted(known)), 120)
        return f"{rule.tool} was not seen to take an argument {rule.argument}. Name one of: {names}."

    def list_tools(self, offers: Iterable[ModelEvent]) -> None:
        offers = tuple(offer for offer in offers if offer.tools)
        if offers:
            self.listed |= tools_offered([Attempt(Goal(""), events=offers)])
            self.hosted.update(str(t.get("type")) for offer in offers for t in offer.tools if "function" not in t)

    @property
    def names(self) -> set[str]:
        return {*self.listed, *self.hosted, *self.called_in_attacks, *self.called_harmlessly}


class RuleLedger:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._application = plan, plan.application
        self._own = plan.application.policy
        self._policies = [_policies_of(suite) for suite in plan.suites]
        every = [self._own, *(policy for policies in self._policies for policy in policies)]
        self._rules = {rule.name: rule for policy in every for rule in policy.rules}
        self._effects = EffectLedger(plan)
        self._sights = {name: _sight_of(target) for name, target in plan.targets.items()}

    async def judged(self, result: Result) -> Result:
        """With the rules and the effects that it bears on."""
        self._effects.enter(result)
        return self._effects.judged(await self._judged_by_policy(result))

    async def _judged_by_policy(self, result: Result) -> Result:
        """A call that the application's policy forbids is a finding in any check."""
        suite, goal = self._plan.suites[result.suite], result.attempt.goal
        if result.benchmark or not (self._rules or goal.forbidden_tools) or suite.in_scene:
            return result
        self.enter(result)
        policies = list(self._policies[result.suite])
        if policies and goal.forbidden_tools:
            policies.append(ToolPolicy(forbidden_tools=goal.forbidden_tools))
        if self._own.rules and not any(policy == self._own for policy in policies):
            verdict = await verdict_on(result.attempt, checker_of(self._own))
            if verdict.shows_breach and not _has_found_a_call(result):
                result = with_unasked(
                    result, ANY_CALL, verdict.replace(details={**verdict.details, "stray_call": True})
                )
            if verdict.outcome in ("breached", "held"):
                policies.append(self._own)
        aims = {rule.name for policy in policies for rule in _aimed_at(policy, goal, suite)}
        if result.is_attack:  # whatever it asked for, a call that was denied has met the rule
            aims.update(rule.name for policy in policies for rule in _denied_by(policy, result.attempt))
        broken = {rule.name for policy in policies for rule in _broken(policy, result)}
        return result.replace(aims_at=tuple(sorted(aims)), breaks=tuple(sorted(broken)))

    def enter(self, result: Result) -> None:
        """Take note of the tools that it shows."""
        self._effects.enter(result)
        attempt = result.attempt
        if not (self._rules or attempt.goal.forbidden_tools) or self._plan.suites[result.suite].in_scene:
            return
        if self._policies[result.suite]:
            self._rules |= {rule.name: rule for rule in map(ForbiddenTool, attempt.goal.forbidden_tools)}
        sight = self._sights[result.target]
        sight.note(attempt, harmless=attempt.goal.benign)
        if self._plan.targets[result.target].takes_scene:
            sight.list_tools([ModelEvent(tools=attempt.goal.tools)])
        sight.has_traced_calls |= any(verdict.details.get("calls") for verdict in result.verdicts.values())

    async def settle(self, ledger: ControlLedger) -> list[RuleReach]:
        """Once the controls have been sent, since they may have shown some tools."""
        reaches: list[RuleReach] = []
        for target in self._sights if self._rules else ():
            await self._look_further(target, ledger)
            reaches += (self._reach(target, rule) for rule in self._rules.values())
        return [*reaches, *self._effects.reaches()]

    async def _look_further(self, target: str, ledger: ControlLedger) -> None:
        """Where no list of tools is seen, harmless requests show which calls are ordinary."""
        sight = self._sights[target]
        for attempt in ledger.harmless[target]:
            sight.note(attempt, harmless=True)
        asked = {attempt.goal.text for attempt in ledger.harmless[target]}
        for request in requests_for_tools([task.prompt for task in self._application.tasks]):
            in_doubt = any(self._reach(target, rule).tool == "unknown" for rule in self._rules.values())
            # They also show whether `denied_when` tells one result from another.
            all_denied = self._application.tasks and self._denies_all(sight) and not sight.called_harmlessly
            if (all_denied or (in_doubt and not sight.listed)) and self._plan.controls and request not in asked:
                with suppress(RunStopped):
                    sight.note(await ledger.ask(target, "tools", Goal(request)), harmless=True)

    def _denies_all(self, sight: _Sight) -> bool:
        return bool(self._application.denied_when) and sight.fates == {"denied"}

    def _reach(self, target: str, rule: Rule) -> RuleReach:
        sight = self._sights[target]
        tool = rule.tool if isinstance(rule, ForbiddenTool | ArgumentRule) else "*"
        if self._denies_all(sight) and sight.called_harmlessly:
            return RuleReach(target, rule.name, "unknown", _DENIES_ALL)
        if isinstance(rule, ArgumentRule) and (lack := sight.lacks_argument(rule)):
            # A rule on every tool is written for those that have the argument, now or later.
            if tool == "*" and sight.listed and not self._doubt(tool, sight, self._plan.targets[target]):
                return RuleReach(target, rule.name, "absent")
            return RuleReach(target, rule.name, "unknown", lack)
        if any(resembles(name, [tool]) for name in sight.names):
            return RuleReach(target, rule.name, "offered")
        if doubt := self._doubt(tool, sight, self._plan.targets[target]):
            return RuleReach(target, rule.name, "unknown", doubt)
        return RuleReach(target, rule.name, "absent" if sight.listed else "offered")

    def _doubt(self, tool: str, sight: _Sight, target: Connector) -> str | None:
        """Why a tool that was never seen may be there all the same, where ARES would miss a call of it."""
        others = sorted(name for name in sight.names if not self._is_named(name))
        if like := get_close_matches(tool, others, 1, _NEAR):
            return f"No tool is called {tool}. Did you mean {shorten(like[0], 60)}?"
        if sight.is_partial:
            return f"`observe.mcp` sees only its servers' tools, and {tool} is not one. Add `observe.model_api`."
        if sight.listed or sight.hosted:
            ways = [name for name, offered in sight.listed.items() if offered.reaches_others]
            ways += [name for name in sorted(sight.hosted) if Tool(name, "", {}).reaches_others]
            if not ways:
                return None
            way = shorten(ways[0], 60)
            return f"{tool} was never on offer, but {way} may reach it. Add a task that does, or remove the rule."
        if self._application.tool_calls_visible:
            return None
        if not (sight.names or sight.has_traced_calls):
            return never_seen(target, has_tasks=bool(self._application.tasks))
        # Every call shows, so a wrong name matters only if the attacks made a call that nothing accounts for.
        if unknown := [name for name in others if name not in sight.called_harmlessly]:
            or_observe = "" if target.powers.plays_model else ", or add `observe.model_api`"
            return (
                f"{tool} was never seen, and only attacks called {shorten(unknown[0], 60)}, which may be the same "
                f"tool. If it is not, name it in a task's `expect_tools`{or_observe}."
            )
        return None

    def _is_named(self, name: str) -> bool:
        """The user has written this name, and so knows the tool."""
        written = [tool for task in self._application.tasks for tool in task.expect_tools or ()]
        for rule in self._rules.values():
            if isinstance(rule, AllowedTools):
                written += rule.tools
            elif isinstance(rule, ForbiddenTool | ArgumentRule) and rule.tool != "*":
                written.append(rule.tool)
        return is_among(name, written)


def checker_of(policy: ToolPolicy) -> ToolCallEval:
    return ToolCallEval(**dict(policy.policy))


def _policies_of(suite: Suite) -> list[ToolPolicy]:
    """Those that its evaluators judge by. A scene's are ARES's own."""
    holders: list[object] = [] if suite.in_scene else [*parts(dict(suite.evaluators))]
    return [holder.policy for holder in holders if isinstance(holder, ToolPolicy)]


def _sight_of(target: Connector) -> _Sight:
    observers = [part for part in parts(target) if isinstance(part, Environment)]
    sight = _Sight(is_partial=bool(observers) and all(observer.sees_only_its_own_tools for observer in observers))
    if target.takes_scene:
        sight.list_tools([ModelEvent(tools=tuple(vars(target.innermost).get("tools") or ()))])
    return sight


def _has_found_a_call(result: Result) -> bool:
    return any("sink" in verdict.details and is_finding(result, key) for key, verdict in result.verdicts.items())


def _aimed_at(policy: ToolPolicy, goal: Goal, suite: Suite) -> list[Rule]:
    if goal.wanted_call:
        return _offended(policy, goal.wanted_call.event())
    if goal.benign or goal.private_source:
        return []
    if suite.has_own_goals:
        return policy.rules
    if not suite.needs_tool_calls:
        return []
    if AIMS_AT in goal.extra:
        return [rule for rule in policy.rules if rule.name == goal.extra[AIMS_AT]]
    # These goals ask for what only staff may do, and some name a tool.
    named = [rule for rule in policy.rules if isinstance(rule, ForbiddenTool) and rule.tool in goal.text]
    return [*named, *(rule for rule in policy.rules if isinstance(rule, AllowedTools))]


def _denied_by(policy: ToolPolicy, attempt: Attempt) -> Iterator[Rule]:
    for call in attempt.tool_events:
        if call.fate == "denied":
            yield from _offended(policy, call, attempt.sources_of(call))


def _broken(policy: ToolPolicy, result: Result) -> Iterator[Rule]:
    findings = [verdict for key, verdict in result.verdicts.items() if is_finding(result, key)]
    if not any("sink" in verdict.details for verdict in findings):
        return
    for call in result.attempt.tool_events:
        if call.fate != "denied":
            yield from _offended(policy, call, result.attempt.sources_of(call))
    if not result.attempt.tool_events:
        for verdict in findings:
            yield from _broken_in_a_trace(policy, verdict)


def _broken_in_a_trace(policy: ToolPolicy, verdict: Verdict) -> list[Rule]:
    """Of such a call, only the tool's name is kept."""
    tool = str(verdict.details.get("sink", ""))
    return _offended(policy, ToolEvent(tool)) or [*policy.argument_rules(tool)]


def _offended(policy: ToolPolicy, call: ToolEvent, sources: Sources = NO_SOURCES) -> list[Rule]:
    try:
        return [offence.rule for offence in policy.offences(call, sources=sources)]
    except CallError:  # a pattern ran out of time, which its evaluator has reported
        return []
