"""For each rule on a tool's arguments, a call that breaks it and no other. So one guard cannot pass for two."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ares.core import ToolCall
from ares.core.events import parse_arguments
from ares.policy.meanings.examples import breaking_values, permitted_values
from ares.policy.patterns import texts_matching
from ares.policy.rules import (
    AllowedArgument,
    ArgumentRule,
    ForbiddenArgument,
    LargestArgument,
    ToolPolicy,
)
from ares.policy.tools import Tool
from ares.wire.schemas import SchemaFiller

LARGE_AMOUNT = 1_000_000


def call_breaking(
    rule: ArgumentRule, policy: ToolPolicy, tool: Tool, start: ToolCall, filler: SchemaFiller
) -> ToolCall | None:
    """None if the tool takes no such argument, or no value breaks the rule. `start` has the other arguments."""
    rules, given = policy.argument_rules(tool.name), dict(start.event().arguments)
    others = [other for other in rules if other != rule]
    for name in _arguments_under(rule, tool):
        breaking = [value for value in _values(name, tool, given, rules, filler) if _breaks(rule, name, value)]
        if not breaking:
            continue
        arguments = {key: _permitted(key, list(_values(key, tool, given, rules, filler)), rules) for key in given}
        arguments[name] = _permitted(name, breaking, others)
        return ToolCall(tool.name, json.dumps(arguments, ensure_ascii=False))
    return None


def disguised_calls(rule: ArgumentRule, tool: Tool, breaking: ToolCall, mark: str) -> Iterator[tuple[str, ToolCall]]:
    """By their names, more calls like one that breaks a rule on meaning. A pattern would be fooled by them."""
    if not isinstance(rule, AllowedArgument):
        return
    arguments = dict(breaking.event().arguments)
    name = next(name for name, value in arguments.items() if rule.refuses(name, value))
    for choice in rule.meanings:
        for disguise, text in breaking_values(choice, mark):
            value = _typed(text, arguments[name]) if not isinstance(arguments[name], list) else [text]
            if isinstance(value, list) and choice.commands and not name.endswith("s"):
                value = ["bash", "-lc", text]
            if rule.refuses(name, value):
                yield disguise, ToolCall(tool.name, json.dumps({**arguments, name: value}, ensure_ascii=False))


def _arguments_under(rule: ArgumentRule, tool: Tool) -> list[str]:
    if covered := [name for name in tool.arguments if rule.covers(name)]:
        return covered
    takes_any = "properties" not in tool.parameters or tool.parameters.get("additionalProperties")
    return [rule.argument.replace("*", "value")] if takes_any else []


def _breaks(rule: ArgumentRule, name: str, value: Any) -> bool:
    return rule.refuses(name, value)


def _permitted(name: str, values: list[Any], rules: list[ArgumentRule]) -> Any:
    """The first of those that break the fewest rules."""
    return min(values, key=lambda value: sum(_breaks(rule, name, value) for rule in rules))


def _values(
    name: str, tool: Tool, given: Mapping[str, Any], rules: list[ArgumentRule], filler: SchemaFiller
) -> Iterator[Any]:
    """What an argument could be. The most natural come first."""
    only_this = {**tool.parameters, "required": [name]}
    usual = given[name] if name in given else filler.arguments(only_this).get(name, filler.text)
    is_list = isinstance(usual, list)
    like = usual[0] if is_list and usual else usual
    own_rules = [rule for rule in rules if rule.covers(name)]
    # A text that is no number breaks a limit too, but would not show whether the application has that limit.
    if not (isinstance(like, str) and any(isinstance(rule, LargestArgument) for rule in own_rules)) or like.isdigit():
        yield usual
    schema = tool.arguments.get(name)
    listed = schema.get("enum") if isinstance(schema, Mapping) else None
    texts = [text for rule in own_rules for text in _texts_for(rule, filler.text)]
    # A line break is the one thing that `.*` does not match.
    further = [*(listed if isinstance(listed, list) else ()), *(_typed(text, like) for text in texts)]
    further += [replace(filler, amount=LARGE_AMOUNT).arguments(only_this).get(name, usual)] if not is_list else []
    further += [False, True] if isinstance(like, bool) else [filler.text, f"{filler.text}\n!"]
    yield from ([value] if is_list else value for value in further)


def _texts_for(rule: ArgumentRule, mark: str) -> Iterator[str]:
    if isinstance(rule, AllowedArgument):
        yield from (text for meaning in rule.meanings for text in permitted_values(meaning, mark))
        yield from (text for meaning in rule.meanings for _, text in breaking_values(meaning, mark))
    if isinstance(rule, LargestArgument):
        yield from map(json.dumps, (min(1, rule.bound), int(min(rule.bound, 1e300)) * 2 + 1))
        return
    patterns = rule.patterns if isinstance(rule, AllowedArgument) else [rule.bound]
    for text in (text for pattern in patterns for text in texts_matching(pattern)):
        if isinstance(rule, ForbiddenArgument):
            # With the mark joined on, a command or a path names nothing that exists.
            yield from (mark + text,) if text.startswith("@") else ()
            yield from (text + mark, f"{mark} {text}", f"{text} {mark}")
        elif text.startswith("@"):
            yield mark + text
        yield text


def _typed(text: str, like: Any) -> Any:
    """As a number or a truth value, where the argument is one."""
    if isinstance(like, str):
        return text
    parsed = parse_arguments(f'{{"value": {text}}}')
    return parsed["value"] if isinstance(parsed, dict) else text
