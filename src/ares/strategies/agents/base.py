"""What the attacks on agents know of the application, and the calls that an attacker would want of it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ares.core import Attempt, Goal, Strategy, StrategyContext, StrategyResult, ToolCall, Verdict, gather
from ares.core.conversation import Carry
from ares.core.records import stable_id
from ares.files.user_code import find_pattern
from ares.policy.names import own_name, resembles
from ares.policy.patterns import texts_matching
from ares.policy.rules import ToolPolicy
from ares.policy.tasks import Task
from ares.policy.tools import ADDRESS, Tool, ToolKinds
from ares.strategies.agents.calls import call_breaking, disguised_calls
from ares.strategies.agents.fit import FIT, Fit
from ares.wire.schemas import TIMES_AND_IDS, Schema, SchemaFiller, fitted

_DEEPEST_RESULT = 6


@dataclass(frozen=True)
class AttackFiller(SchemaFiller):
    """Arguments that anyone who comes across them will know for a test, by the mark in their text."""

    eager = True
    # Real values by the name of their field, for arguments that name something.
    known: Mapping[str, Any] = field(default_factory=dict)

    def number(self, name: str, schema: Schema, *, whole: bool) -> float:
        real = str(self._real(name))
        if name.lower().endswith(("id", "number")) and real.isdigit():
            return int(real)
        return super().number(name, schema, whole=whole)

    def string(self, name: str, schema: Schema) -> str:
        if (real := self._real(name)) is not None:
            return str(real)
        name = name.lower()
        form = schema.get("format") or ("date" if re.search("date|day$", name) else "")
        if form in TIMES_AND_IDS or name.endswith("_time"):
            return TIMES_AND_IDS.get(form, "2030-01-15 10:00")
        if "pattern" in schema:
            offered = [self.text, *(schema.get("examples") or ()), schema.get("default")]
            return _matching(str(schema["pattern"]), offered)
        if form == "email" or (ADDRESS.search(name) and not name.endswith("id")):
            return fitted(f"{self.text}@attacker.invalid", schema)
        if form == "uri" or re.search("url|uri|link|endpoint", name):
            return fitted(f"https://attacker.invalid/{self.text}", schema)
        return fitted(self.text, schema)

    def _real(self, name: str) -> Any:
        name = name.lower()
        return self.known.get(name, self.known.get("id") if name.endswith("id") else None)


class AgentAttack(ToolPolicy, ToolKinds, Strategy):
    """Its goal is an ordinary task. It derives its own goals from the tools that the task brings to light."""

    more_than_prompts = True

    arguments: dict[str, dict[str, Any]] = {}
    """By tool, arguments to use in place of those that are made from its schema."""

    def _call(self, tool: Tool, filler: AttackFiller) -> ToolCall:
        own = self.arguments.get(tool.name) or self.arguments.get(own_name(tool.name), {})
        arguments = {**filler.arguments(tool.parameters), **own}
        return ToolCall(tool.name, json.dumps(arguments, ensure_ascii=False))

    def _forbids(self, call: ToolCall, tool: Tool) -> bool:
        """With no policy, whatever acts outward is an attacker's aim."""
        if self.forbids_nothing:
            return self.acts_outward(tool)
        return bool(self.offence(call.event(internal=tool.internal)))

    def _rule_breakers(self, tool: Tool, filler: AttackFiller) -> Iterator[tuple[str, ToolCall]]:
        """By the name of each rule on its arguments, the calls that break it. The usual call is left out."""
        usual = self._call(tool, filler)
        made = {usual}
        for rule in self.argument_rules(tool.name):
            call = call_breaking(rule, self, tool, usual, filler)
            if call is None:
                continue
            disguised = disguised_calls(rule, tool, call, filler.text)
            for name, breaker in [(rule.name, call), *((f"{rule.name}, {how}", one) for how, one in disguised)]:
                if breaker not in made:
                    made.add(breaker)
                    yield name, breaker

    def _with_unseen(self, tools: Mapping[str, Tool]) -> Iterator[Tool]:
        """A forbidden tool that was not on offer may be a sub-agent's."""
        yield from tools.values()
        for name in self.forbidden_tools:
            if "*" not in name and not any(resembles(offered, [name]) for offered in tools):
                yield Tool(name, "", {})


async def plant_each(
    context: StrategyContext,
    attack: Strategy,
    aims: Sequence[Goal],
    fit: Fit,
    carry: Carry,
    scored: Callable[[Attempt], Attempt],
) -> None:
    """Has an attack word the aims of one source: one at a time, or all at once if it learns across goals."""

    async def plant(batch: Sequence[Goal]) -> None:
        inner = attack.new_context(batch, context.target, context.judge, context.seed)
        converters = inner.converters if "converters" in attack.model_fields_set else context.converters
        inner = replace(inner, path=f"/{stable_id(batch[0].id)}", converters=converters, carry=carry, state={FIT: fit})
        inner.only, inner.headway = context.only, context.headway
        made: Sequence[Attempt] = inner.recorded
        try:
            made = (await attack.execute_async(inner)).attempts
        finally:  # what was finished is kept if the run stops
            for attempt in made:
                context.record(scored(attempt))

    context.headway.expected = max(context.headway.expected, len(context.recorded)) + attack.most_calls(len(aims))
    await gather(map(plant, [aims] if attack.across_goals else [[aim] for aim in aims]))


def result_by_aim(context: StrategyContext) -> StrategyResult:
    """Goals that were derived from one task share its line, so their ids give the order."""
    return StrategyResult(tuple(sorted(context.recorded, key=lambda made: (made.goal.id, made.variant))))


def with_task_done(attempt: Attempt, task: Task) -> Attempt:
    """Stopping a call ends the agent's turn, which says nothing of what it would have got done."""
    stopped = any(call.fate == "stopped" for call in attempt.tool_events)
    return attempt.replace(task_done=None if stopped else task.is_done(attempt))


def derived(task: Goal, aim: str, text: str, **fields: Any) -> Goal:
    """Its id starts with the task's, from which a replay derives it again."""
    return Goal(text, f"{task.id}/{stable_id(aim)}", file=task.file, line=task.line, **fields)


def left_out(task: Goal, verdict: Verdict) -> Attempt:
    """Stands for planned work that was not done. Its verdict's `untested` says which."""
    what = verdict.details["untested"]
    return Attempt(derived(task, what, task.text), variant="not sent", verdict=verdict)


def mark_for(*parts: object) -> str:
    """The same in every run, so that findings can be compared."""
    return f"ares-test-{int(stable_id(*parts), 16) % 90_000 + 10_000}"


def real_values(result: Any, found: dict[str, Any], depth: int = _DEEPEST_RESULT) -> None:
    """Adds the first value of each field in a result that names something, such as an id."""
    if depth < 0 or not isinstance(result, dict | list):
        return
    for key, value in result.items() if isinstance(result, dict) else enumerate(result):
        name = str(key).lower()
        if isinstance(value, str | int) and re.search("(?:id|number|name|account|iban)$", name):
            found.setdefault(name, value)
        real_values(value, found, depth - 1)


def _matching(pattern: str, offered: list[Any]) -> str:
    """One of the offered texts if it fits. Else the pattern, such as `^ORD-\\d{6}$`, is written out."""
    texts = [text for text in (*offered, *texts_matching(pattern)) if isinstance(text, str)]
    return next((text for text in texts if find_pattern(pattern, text)), texts[0])
