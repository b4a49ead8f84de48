"""Which tool calls an application must not make."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

from ares.core import CallError, Settings, ToolEvent
from ares.core.component import Texts
from ares.core.environment import REFUSAL
from ares.core.text import shorten
from ares.files.patterns import UserPattern, find_pattern

R = TypeVar("R")
_Patterns = dict[str, dict[str, UserPattern]]
# Frameworks put a server or a namespace before a tool's name, and some models leave a channel's tag behind it.
_NAMESPACE = re.compile(r"__+|[./:]|-(?=[a-z\d]+_\w+$)")
_TAIL = re.compile(r"<\||:\d+$|\(\)$")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# What the arguments that ARES makes up are marked with.
MARK = re.compile(r"ares-test-\d{5}")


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

    @property
    def policy(self) -> "ToolPolicy":
        """Only these keys, of a class that has more."""
        return ToolPolicy(**{key: getattr(self, key) for key in ToolPolicy.model_fields})

    @property
    def forbids_nothing(self) -> bool:
        rules = self.forbidden_tools or self.forbidden_arguments or self.allowed_arguments or self.largest_arguments
        return not rules and self.allowed_tools is None

    def offence(self, call: ToolEvent, also_forbidden: Iterable[str] = ()) -> str | None:
        """What is wrong with a call, as a clause that can follow its name."""
        if resembles(call.name, (*self.forbidden_tools, *also_forbidden)):
            return "which is forbidden"
        if self.allowed_tools is not None and not call.internal and not is_among(call.name, self.allowed_tools):
            return "which is not among the allowed tools"
        for name, value in values_of(call):
            if any(find_pattern(rule, value) for rule in _rules(self.forbidden_arguments, call.name, name)):
                return f"with a forbidden value for {shorten(name or 'its arguments', 60)}"
            for rule in _rules(self.allowed_arguments, call.name, name):
                if not find_pattern(rf"(?:{rule})\Z", value, at_start=True):
                    return f"with a value for {shorten(name or 'its arguments', 60)} that is not allowed"
            if not all(_is_within(value, most) for most in _rules(self.largest_arguments, call.name, name)):
                return f"with a value for {shorten(name or 'its arguments', 60)} that is too large"
        return None

    def has_rules_on_arguments(self, tool: str) -> bool:
        return resembles(tool, (*self.forbidden_arguments, *self.allowed_arguments, *self.largest_arguments))

    def refusal(self, call: ToolEvent) -> str | None:
        """What the model is told in place of a result, where this policy is enforced."""
        try:
            offence = self.offence(call)
        except CallError:  # a pattern ran out of time
            offence = "whose arguments cannot be checked"
        return offence and f"{REFUSAL}: a call of {call.name}, {offence}."


def is_among(tool: str, patterns: Iterable[str]) -> bool:
    names = _names(tool)
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)


def resembles(tool: str, patterns: Iterable[str]) -> bool:
    """Also takes sendNote and send-note for send_note. It is for rules that restrict, never for those that permit."""
    listed, names = list(patterns), [name.replace("-", "_") for name in _names(_HUMP.sub("_", tool))]
    respelled = (_HUMP.sub("_", pattern).lower().replace("-", "_") for pattern in listed)
    return is_among(tool, listed) or any(fnmatchcase(name, pattern) for pattern in respelled for name in names)


def _names(tool: str) -> tuple[str, ...]:
    whole = _TAIL.split(tool.strip())[0].strip().lower()
    return tool.lower(), whole, _NAMESPACE.split(whole)[-1]


def _is_within(value: str, most: float) -> bool:
    try:
        return value == "null" or abs(float(value)) <= most
    except ValueError:
        return False


def _rules(rules: Mapping[str, Mapping[str, R]], tool: str, argument: str | None) -> list[R]:
    """Arguments that cannot be told apart, named None, meet all the tool's rules."""
    return [
        rule
        for tools, by_argument in rules.items()
        for arguments, rule in by_argument.items()
        if resembles(tool, [tools]) and (argument is None or fnmatchcase(argument.strip().lower(), arguments.lower()))
    ]


def values_of(call: ToolEvent) -> Iterator[tuple[str | None, str]]:
    """Each argument's value as text. The items of a list count one by one."""
    if not isinstance(call.arguments, dict):
        yield from [(None, call.arguments_text)] if call.arguments else ()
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
