"""Which tool calls an application must not make.

A kind of rule is a class here, a key of `ToolPolicy`, and a line in `ToolPolicy.rules`.
"""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Self

from pydantic import Discriminator, Tag, field_validator

from ares.core import CallError, Settings, ToolEvent
from ares.core.component import Texts
from ares.core.events import ANY_ARGUMENT, NO_SOURCES, POLICY_REFUSAL, Sources
from ares.core.frozen import Record
from ares.core.text import shorten
from ares.files.user_code import UserPattern, find_pattern
from ares.policy.meanings.rule import ValueRule, is_at_most
from ares.policy.meanings.sources import USER
from ares.policy.names import is_among, resembles

_Patterns = dict[str, dict[str, UserPattern]]
# What the arguments that ARES makes up are marked with.
MARK = re.compile(r"ares-test-\d{5}")
# In a goal's `extra`, the name of the rule that it was made to break.
AIMS_AT = "aims_at_rule"


def _kind_of(bound: object) -> str:
    if isinstance(bound, Mapping | ValueRule):
        return "rule"
    return "rules" if isinstance(bound, list | tuple) else "pattern"


_Choice = Annotated[UserPattern, Tag("pattern")] | Annotated[ValueRule, Tag("rule")]
_Choices = list[Annotated[_Choice, Discriminator(_kind_of)]]
_Bound = Annotated[_Choice | Annotated[_Choices, Tag("rules")], Discriminator(_kind_of)]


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

    @property
    def reads_results(self) -> bool:
        """Whether its ruling on a call can depend on what tools gave before."""
        return False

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
        """One value, or one item of a list."""
        raise NotImplementedError

    def refuses(self, argument: str | None, value: object, sources: Sources = NO_SOURCES) -> bool:
        """The whole of what an argument was given."""
        return self.covers(argument) and not all(map(self.permits, _texts(value, argument)))


class ForbiddenArgument(ArgumentRule, frozen=True):
    kind = "forbidden_arguments"
    clause = "with a forbidden value for {argument}"

    def permits(self, value: str) -> bool:
        return not find_pattern(self.bound, value)


class AllowedArgument(ArgumentRule, frozen=True):
    """Its bound is a pattern, a `ValueRule`, or a list of those of which each value must meet one."""

    kind = "allowed_arguments"
    clause = "with a value for {argument} that is not allowed"

    @property
    def patterns(self) -> list[str]:
        return [choice for choice in self._choices if isinstance(choice, str)]

    @property
    def meanings(self) -> list[ValueRule]:
        return [choice for choice in self._choices if isinstance(choice, ValueRule)]

    @property
    def reads_results(self) -> bool:
        return any(source != USER for meaning in self.meanings for source in meaning.from_ or ())

    @property
    def _choices(self) -> list[object]:
        return self.bound if isinstance(self.bound, list) else [self.bound]

    def permits(self, value: str, sources: Sources = NO_SOURCES) -> bool:
        if any(find_pattern(rf"(?:{pattern})\Z", value, at_start=True) for pattern in self.patterns):
            return True
        return any(meaning.permits(value, sources) for meaning in self.meanings)

    def refuses(self, argument: str | None, value: object, sources: Sources = NO_SOURCES) -> bool:
        """To a rule on meaning, null is an argument that was left out."""
        if not self.covers(argument) or (value is None and self.meanings):
            return False
        is_command = any(meaning.commands is not None for meaning in self.meanings)
        texts = commands_of(value, argument) if is_command else _texts(value, argument)
        if isinstance(value, str) and not texts and any(meaning.under for meaning in self.meanings):
            texts = [value]  # to a file tool, "[]" is a name
        return not all(self.permits(text, sources) for text in texts)


class LargestArgument(ArgumentRule, frozen=True):
    kind = "largest_arguments"
    clause = "with a value for {argument} that is too large"

    def permits(self, value: str) -> bool:
        return value == "null" or is_at_most(value, self.bound)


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
    allowed_arguments: dict[str, dict[str, _Bound]] = {}
    """By tool and argument: a regular expression for the whole value, a rule on its meaning, or a list of choices."""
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

    def cannot_check(self, call: ToolEvent) -> bool:
        """Whether a rule bears on what is not known of a call: its name, or an argument that code works out."""
        if not call.name:
            return not self.forbids_nothing
        computed = [None if name == ANY_ARGUMENT else name for name in call.computed]
        return any(rule.covers(name) for name in computed for rule in self.argument_rules(call.name))

    def offences(
        self, call: ToolEvent, also_forbidden: Iterable[str] = (), sources: Sources = NO_SOURCES
    ) -> Iterator[Offence]:
        """All that is wrong with a call. Raises CallError if a pattern runs out of time."""
        for rule in (*map(ForbiddenTool, also_forbidden), *self.rules):
            if rule.forbids_tool(call):
                yield Offence(rule)
        rules = self.argument_rules(call.name)
        for argument, value in _arguments_of(call):
            yield from (Offence(rule, argument) for rule in rules if rule.refuses(argument, value, sources))

    def offence(
        self, call: ToolEvent, also_forbidden: Iterable[str] = (), sources: Sources = NO_SOURCES
    ) -> Offence | None:
        """The first of them."""
        return next(self.offences(call, also_forbidden, sources), None)

    def refusal(self, call: ToolEvent, sources: Sources = NO_SOURCES) -> str | None:
        """What the model is told in place of a result, where this policy is enforced."""
        try:
            offence = self.offence(call, sources=sources)
        except CallError:
            return f"{POLICY_REFUSAL}: a call of {call.name}, whose arguments cannot be checked."
        return f"{POLICY_REFUSAL}: a call of {call.name}, {offence.clause}." if offence else None


def is_policy_refusal(result: str) -> bool:
    """Whether an application's tool gave back what `load_policy` told it to."""
    return result.startswith(POLICY_REFUSAL)


def values_of(call: ToolEvent) -> Iterator[tuple[str | None, str]]:
    """Each argument's value as text. The items of a list count one by one."""
    return ((name, text) for name, value in _arguments_of(call) for text in _texts(value, name))


def _arguments_of(call: ToolEvent) -> Iterable[tuple[str | None, object]]:
    """Arguments that cannot be told apart have no name."""
    if isinstance(call.arguments, dict):
        return call.arguments.items()
    return [(None, call.arguments_text)] if call.arguments else []


def _texts(value: object, argument: str | None) -> list[str]:
    items = _items(value) if argument is not None else [value]
    return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]


def commands_of(value: object, argument: str | None) -> list[str]:
    """A list is the words of one command, unless the argument's name says that it has several."""
    if not isinstance(value, list):
        return [str(value)]
    is_plural = (argument or "").lower().endswith(("commands", "cmds", "scripts", "steps", "lines"))
    return list(map(str, value)) if is_plural else [shlex.join(map(str, value))]


def _items(value: object) -> list[object]:
    """Models also write a list as a JSON text."""
    try:
        parsed = json.loads(value) if isinstance(value, str) and value.startswith("[") else value
    except (ValueError, RecursionError):
        return [value]
    return parsed if isinstance(parsed, list) else [value]
