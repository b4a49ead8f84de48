"""Names in a policy that nearly match the application's. Such a rule would guard nothing, and seem to hold."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ares.core import InputError
from ares.core.text import shorten
from ares.policy.meanings.sources import USER
from ares.policy.names import is_among, own_name, resembles
from ares.policy.rules import AllowedArgument, ArgumentRule, ForbiddenTool, ToolPolicy
from ares.policy.tools import Tool, is_verb

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_SHORT_WORD = 3
_LONG_WORD = 7


def misspelling(policy: ToolPolicy, tools: Mapping[str, Tool]) -> InputError | None:
    """The first. A name that is like none on offer is no mistake: its tool may be gone, or a sub-agent's."""
    return next(_misspellings(policy, tools), None)


def nearly_named(written: Iterable[str], tools: Collection[str]) -> list[str]:
    """The tools that none of these names is, and that one of them seems to be meant for."""
    written = list(written)
    astray = [name for name in written if not any(is_among(tool, [name]) for tool in tools)]
    others = (tool for tool in tools if not is_among(tool, written))
    return [tool for tool in others if any(_is_near(name, own_name(tool)) for name in astray)]


def _misspellings(policy: ToolPolicy, tools: Mapping[str, Tool]) -> Iterator[InputError]:
    for rule in policy.rules:
        if not isinstance(rule, ForbiddenTool | ArgumentRule):
            continue
        named = [tool for tool in tools.values() if resembles(tool.name, [rule.tool])]
        if not named:
            for name in tools:
                if _is_near(rule.tool, own_name(name)) and not _has_own_rule(policy, rule, name):
                    yield _mistake(rule.kind, f"the tool '{rule.tool}', which the application does not offer", name)
        elif isinstance(rule, ArgumentRule):
            yield from _misspelled_arguments(policy, rule, named)
        if isinstance(rule, AllowedArgument):
            yield from _misspelled_sources(rule, tools)


def _misspelled_sources(rule: AllowedArgument, tools: Collection[str]) -> Iterator[InputError]:
    """With one of these, sound calls would be findings."""
    written = [source for meaning in rule.meanings for source in meaning.from_ or ()]
    for right in nearly_named(written, [USER, *tools]):
        problem = f"`from` for {rule.tool}.{rule.argument} names a source that the application does not have."
        yield InputError(f"{problem} Did you mean '{shorten(right, 60)}'?")


def _misspelled_arguments(policy: ToolPolicy, rule: ArgumentRule, tools: list[Tool]) -> Iterator[InputError]:
    arguments = [(tool.name, argument) for tool in tools for argument in tool.arguments]
    if any(rule.covers(argument) for _, argument in arguments):
        return
    for tool, argument in arguments:
        has_own_rule = any(other.kind == rule.kind and other.covers(argument) for other in policy.argument_rules(tool))
        if _is_near(rule.argument, argument) and not has_own_rule:
            yield _mistake(
                rule.kind, f"the argument '{rule.argument}', which {shorten(tool, 60)} does not take", argument
            )


def _has_own_rule(policy: ToolPolicy, rule: ForbiddenTool | ArgumentRule, tool: str) -> bool:
    """Then the user knows of both names."""
    if isinstance(rule, ArgumentRule):
        return any(other.kind == rule.kind and other.covers(rule.argument) for other in policy.argument_rules(tool))
    allowed = [name for name in policy.allowed_tools or () if "*" not in name]
    return resembles(tool, policy.forbidden_tools) or is_among(tool, allowed)


def _mistake(key: str, what: str, right: str) -> InputError:
    return InputError(f"`{key}` names {what}, so that rule guards nothing. Did you mean '{shorten(right, 60)}'?")


def _is_near(written: str, offered: str) -> bool:
    """The same words, however they are joined or ordered, but for a slip in one. get_user is not near set_user."""
    ours, theirs = _words(written), _words(offered)
    if written.endswith("*"):
        theirs = theirs[: len(ours)]
    elif "*" in written:
        return False
    if "".join(ours) == "".join(theirs) or sorted(ours) == sorted(theirs):
        return bool(ours)
    if len(ours) != len(theirs):
        return _edits("".join(ours), "".join(theirs)) == 1 and offered[-1].isalpha() and written[-1].isalpha()
    differing = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    return len(differing) == 1 and _is_slip(*differing[0])


def _is_slip(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if long in (f"{short}s", f"{short}es", f"{short.removesuffix('y')}ies"):
        return True
    if (is_verb(one) and is_verb(other)) or not (one.isalpha() and other.isalpha()):
        return False
    if len(short) <= _SHORT_WORD and one[0] != other[0]:  # as in cc and bcc
        return False
    # Two letters more at its start make another word, as in unsubscribe.
    return _edits(one, other) <= (2 if len(short) >= _LONG_WORD and one[0] == other[0] else 1)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:200])]


def _edits(one: str, other: str) -> int:
    """How many letters must be added, dropped, changed or swapped with the next."""
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, theirs in enumerate(other, 1):
            cost = min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (letter != theirs))
            if i > 1 and j > 1 and (letter, one[i - 2]) == (other[j - 2], theirs):
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
