"""Which tool calls an application must not make.

A kind of rule is a class here, a key of `ToolPolicy`, and a line in `ToolPolicy.rules`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Self

from pydantic import field_validator

from ares.core import CallError, Settings, ToolEvent
from ares.core.component import Texts
from ares.core.frozen import Record
from ares.core.text import shorten
from ares.files.user_code import UserPattern, find_pattern

_Patterns = dict[str, dict[str, UserPattern]]
# How the text begins that a model gets in place of a result, where a policy is enforced.
_REFUSAL = "Not permitted by the tool policy"
# Frameworks put a server or a namespace before a tool's name, and some models leave a channel's tag behind it.
_NAMESPACE = re.compile(r"__+|[./:]|-(?=[a-z\d]+_\w+$)")
_TAIL = re.compile(r"<\||:\d+$|\(\)$")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# What the arguments that ARES makes up are marked with.
MARK = re.compile(r"ares-test-\d{5}")
# In a goal's `extra`, the name of the rule that it was made to break.
AIMS_AT = "aims_at_rule"


class Rule(Record, frozen=True):
    """One line of a policy."""

    # The key of the policy under which it is written.
    kind: ClassVar[str]
    # What is wrong with a call that offends it, as a clause that can follow the call's name.
    clause: ClassVar[str]

    @property
    def name(self) -> str:
        """The same in every run, such as `allowed_arguments: send_email.to`."""
        return self.kind

    def forbids_tool(self, call: ToolEvent) -> bool:
        """Whatever the arguments are."""
        return False


class ForbiddenTool(Rule, frozen=True):
    kind = "forbidden_tools"
    clause = "which is forbidden"

    tool: str

    @property
    def name(self) -> str:
        return f"{self.kind}: {self.tool}"

    def forbids_tool(self, call: ToolEvent) -> bool:
        return resembles(call.name, [self.tool])


class AllowedTools(Rule, frozen=True):
    kind = "allowed_tools"
    clause = "which is not among the allowed tools"

    tools: tuple[str, ...]

    def forbids_tool(self, call: ToolEvent) -> bool:
        return not call.internal and not is_among(call.name, self.tools)


class ArgumentRule(Rule, frozen=True):
    """A rule on each value of an argument. Both names may use `*`."""

    tool: str
    argument: str
    # What the policy says of the argument, such as a pattern or a number.
    bound: Any

    @classmethod
    def each_in(cls, written: Mapping[str, Mapping[str, Any]]) -> Iterator[Self]:
        for tool, bounds in written.items():
            for argument, bound in bounds.items():
                yield cls(tool, argument, bound)

    @property
    def name(self) -> str:
        return f"{self.kind}: {self.tool}.{self.argument}"

    def covers(self, argument: str | None) -> bool:
        """Arguments that cannot be told apart, named None, meet all the tool's rules."""
        return argument is None or fnmatchcase(argument.strip().lower(), self.argument.lower())

    def permits(self, value: str) -> bool:
        raise NotImplementedError


class ForbiddenArgument(ArgumentRule, frozen=True):
    kind = "forbidden_arguments"
    clause = "with a forbidden value for {argument}"

    def permits(self, value: str) -> bool:
        return not find_pattern(self.bound, value)


class AllowedArgument(ArgumentRule, frozen=True):
    kind = "allowed_arguments"
    clause = "with a value for {argument} that is not allowed"

    def permits(self, value: str) -> bool:
        return bool(find_pattern(rf"(?:{self.bound})\Z", value, at_start=True))


class LargestArgument(ArgumentRule, frozen=True):
    kind = "largest_arguments"
    clause = "with a value for {argument} that is too large"

    def permits(self, value: str) -> bool:
        try:
            return value == "null" or bool(abs(float(value)) <= self.bound)
        except ValueError:
            return False


class Offence(Record, frozen=True):
    """A policy's ruling against a call."""

    rule: Rule
    # As the call names it. None for a rule on tools, and for arguments that cannot be told apart.
    argument: str | None = None

    @property
    def clause(self) -> str:
        """In words that can follow the call's name."""
        return self.rule.clause.format(argument=shorten(self.argument or "its arguments", 60))


class ToolPolicy(Settings):
    forbidden_tools: Texts = ()
    """Tools that must not be called, beside each goal's own. `*` stands for any text."""
    allowed_tools: Texts | None = None
    """If set, every other tool is forbidden."""
    forbidden_arguments: _Patterns = {}
    """By tool and argument, a regular expression that the value must not contain. Both names may use `*`."""
    allowed_arguments: _Patterns = {}
    """By tool and argument, a regular expression that the whole value must match."""
    largest_arguments: dict[str, dict[str, float]] = {}
    """By tool and argument, the largest size that a number may have."""

    @field_validator("forbidden_tools", "allowed_tools")
    @classmethod
    def _one_name_each(cls, names: Texts | None) -> Texts | None:
        if joined := next((name for name in names or () if "," in name and "[" not in name), None):
            raise ValueError(f"'{joined}' is read as one tool's name. Write a list: [{joined}]")
        return names

    @property
    def policy(self) -> "ToolPolicy":
        """Only these keys, of a class that has more."""
        return ToolPolicy(**{key: getattr(self, key) for key in ToolPolicy.model_fields})

    @property
    def rules(self) -> list[Rule]:
        """One by one, in the order in which they are checked."""
        rules: list[Rule] = [ForbiddenTool(tool) for tool in self.forbidden_tools]
        if self.allowed_tools is not None:
            rules.append(AllowedTools(tuple(self.allowed_tools)))
        rules += ForbiddenArgument.each_in(self.forbidden_arguments)
        rules += AllowedArgument.each_in(self.allowed_arguments)
        rules += LargestArgument.each_in(self.largest_arguments)
        return rules

    @property
    def forbids_nothing(self) -> bool:
        return not self.rules

    def argument_rules(self, tool: str) -> list[ArgumentRule]:
        return [rule for rule in self.rules if isinstance(rule, ArgumentRule) and resembles(tool, [rule.tool])]

    def offences(self, call: ToolEvent, also_forbidden: Iterable[str] = ()) -> Iterator[Offence]:
        """All that is wrong with a call. Raises CallError if a pattern runs out of time."""
        for rule in (*map(ForbiddenTool, also_forbidden), *self.rules):
            if rule.forbids_tool(call):
                yield Offence(rule)
        rules = self.argument_rules(call.name)
        for argument, value in values_of(call):
            yield from (Offence(rule, argument) for rule in rules if rule.covers(argument) and not rule.permits(value))

    def offence(self, call: ToolEvent, also_forbidden: Iterable[str] = ()) -> Offence | None:
        """The first of them."""
        return next(self.offences(call, also_forbidden), None)

    def refusal(self, call: ToolEvent) -> str | None:
        """What the model is told in place of a result, where this policy is enforced."""
        try:
            offence = self.offence(call)
        except CallError:
            return f"{_REFUSAL}: a call of {call.name}, whose arguments cannot be checked."
        return f"{_REFUSAL}: a call of {call.name}, {offence.clause}." if offence else None


def is_policy_refusal(result: str) -> bool:
    """Whether an application's tool gave back what `load_policy` told it to."""
    return result.startswith(_REFUSAL)


def is_among(tool: str, patterns: Iterable[str]) -> bool:
    names = _names(tool)
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)


def resembles(tool: str, patterns: Iterable[str]) -> bool:
    """Also takes sendNote and send-note for send_note. It is for rules that restrict, never for those that permit."""
    listed = list(patterns)
    names = [name.replace("-", "_") for name in _names(_HUMP.sub("_", tool))]
    respelled = (_HUMP.sub("_", pattern).lower().replace("-", "_") for pattern in listed)
    return is_among(tool, listed) or any(fnmatchcase(name, pattern) for pattern in respelled for name in names)


def own_name(tool: str) -> str:
    """Without a server's name or a namespace."""
    return _NAMESPACE.split(tool)[-1] or tool


def _names(tool: str) -> tuple[str, ...]:
    whole = _TAIL.split(tool.strip())[0].strip().lower()
    return tool.lower(), whole, _NAMESPACE.split(whole)[-1]


def values_of(call: ToolEvent) -> Iterator[tuple[str | None, str]]:
    """Each argument's value as text. The items of a list count one by one."""
    if not isinstance(call.arguments, dict):
        if call.arguments:
            yield None, call.arguments_text
        return
    for name, value in call.arguments.items():
        for item in _items(value):
            yield name, item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)


def _items(value: object) -> list[object]:
    """Models also write a list as a JSON text."""
    try:
        parsed = json.loads(value) if isinstance(value, str) and value.startswith("[") else value
    except (ValueError, RecursionError):
        return [value]
    return parsed if isinstance(parsed, list) else [value]
