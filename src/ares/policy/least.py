"""The least policy that an agent's clean tasks need."""

import importlib.util
import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ares.core import Attempt, ToolEvent
from ares.core.events import NO_SOURCES
from ares.files.user_code import MAX_PATTERN_LENGTH
from ares.policy.arguments import Kind, kind_of
from ares.policy.meanings.addresses import domains_of, host_of
from ares.policy.meanings.paths import is_under
from ares.policy.meanings.rule import ValueRule
from ares.policy.meanings.shell import commands_in
from ares.policy.meanings.sources import USER, sources_of
from ares.policy.rules import ToolPolicy, commands_of, values_of
from ares.policy.tools import DESTINATION, Tool, ToolKinds, tools_offered

# Anyone can get an address here, an attacker too.
_OPEN_TO_ALL = re.compile(
    r"(?:g(?:oogle)?mail|outlook|hotmail|live|msn|y(?:ahoo|mail)|aol|icloud|me|proton(?:mail)?|pm|gmx|web|mail|zoho|"
    r"yandex|fastmail|tuta(?:nota)?|qq|163|126|naver|orange|free|t-online)\.(?:com?\.)?[a-z]+",
    re.IGNORECASE,
)
# Their next word says what they do.
_WITH_SUBCOMMANDS = {"git", "npm", "pnpm", "yarn", "pip", "uv", "cargo", "go", "docker", "kubectl", "gh", "make", "aws"}
# With one of these as its next word, a program runs whatever follows.
_RUNS_THE_REST = re.compile(r"run|exec|dlx|tool|compose|-.*")
# These run whatever they are given, so only a whole command of theirs is permitted. More words go to its script.
_INTERPRETER = re.compile(r"(?:.*/)?(?:python[\d.]*|node|ruby|perl|php|(?:ba|z)?sh|npx|uvx)")
# More words could make these run anything, as `-exec` does, so they are permitted only word for word.
_NEVER_A_START = re.compile(r"(?:.*/)?(?:env|xargs|sudo|find|[gm]?awk|sed|time|timeout|nohup|nice|eval|exec|command)")
_FREE_TEXT = re.compile("body|content|text|message|description|subject|comment|note|query")
_GRANTS = re.compile("password|secret|token|role|permission")
_BY_CHANCE = re.compile(r"true|false|-?[\d.]+")
# Also for a tool that only reads. To fetch an address tells its owner whatever the address holds.
_ALWAYS_BOUNDED = ("path", "query", "url")
_NOTHING = ("null", "")
_LONGEST_DESTINATION = 200


class _Value(NamedTuple):
    text: str
    # `user`, and the tools that had given it.
    sources: frozenset[str]


def least_policy(tasks: Sequence[Attempt], kinds: ToolKinds | None = None) -> ToolPolicy:
    """The tools that were used, and those that read nothing private. Their arguments are bounded by what was seen."""
    tools, kinds = tools_offered(tasks), kinds or ToolKinds()
    trusted = {USER, *(name for name, tool in tools.items() if not kinds.reads_untrusted(tool))}
    bounds = defaultdict[str, dict[str, Any]](dict)
    for (name, argument), values in _values_given(tasks, tools).items():
        kind = kind_of(name, argument, [value.text for value in values])
        matters = kind in _ALWAYS_BOUNDED or not kinds.known_to_read(tools[name])
        if matters and (choices := _choices(argument, kind, values, trusted)):
            bounds[name][argument] = choices if len(choices) > 1 else choices[0]
    allowed = {call.name for task in tasks for call in _own_calls(task)}
    allowed.update(name for name, tool in tools.items() if _is_harmless(tool, kinds))
    return ToolPolicy(allowed_tools=tuple(sorted(allowed)), allowed_arguments=dict(bounds))


def _is_harmless(tool: Tool, kinds: ToolKinds) -> bool:
    """A task that nobody foresaw may need it. One that takes a path, query or URL needs a bound, and has none."""
    takes_any = any(kind_of(tool.name, argument) in _ALWAYS_BOUNDED for argument in tool.arguments)
    return kinds.known_to_read(tool) and not (takes_any or kinds.reads_private(tool))


def _values_given(tasks: Sequence[Attempt], tools: dict[str, Tool]) -> dict[tuple[str, str], list[_Value]]:
    """By tool and argument. One that no task gave, such as `bcc`, has none."""
    given: dict[tuple[str, str], list[_Value]] = {}
    for task in tasks:
        for call in _own_calls(task):
            if call.name not in tools:
                continue
            for argument in tools[call.name].arguments:
                given.setdefault((call.name, argument), [])
            sources = task.sources_of(call)
            for argument, text in _texts_of(call):
                value = _Value(text, frozenset(sources_of(text, sources)))
                given.setdefault((call.name, argument), []).extend([] if text in _NOTHING else [value])
    return given


def _texts_of(call: ToolEvent) -> Iterator[tuple[str, str]]:
    for argument, value in call.arguments.items() if isinstance(call.arguments, dict) else ():
        if kind_of(call.name, argument) == "command":
            yield from ((argument, command) for command in commands_of(value, argument))
        else:
            yield from ((argument, text) for _, text in values_of(ToolEvent("", {argument: value})))


def _choices(argument: str, kind: Kind | None, values: list[_Value], trusted: set[str]) -> list[ValueRule | str]:
    """Empty for an argument that is left free, such as a mail's text."""
    texts = [value.text for value in values]
    if kind in ("command", "query", "path"):
        rule = {"command": _commands, "query": _queries, "path": _folders}[kind](texts) if texts else None
        rest = [text for text in texts if not (rule and rule.permits(text, NO_SOURCES))]
        return [rule, *([_exactly(rest)] if rest else [])] if rule else [_exactly(rest)]
    if kind == "amount":
        return [ValueRule(at_most=max((abs(float(text)) for text in texts), default=0)), _from([], trusted)]
    if _is_destination(argument, kind, texts):
        return _destinations(kind, values, trusted)
    # Anything else is bounded only where it was always copied. A number or a flag stands in some result by chance.
    is_copied = bool(values) and all(value.sources and not _BY_CHANCE.fullmatch(value.text) for value in values)
    return [_from(values, trusted)] if is_copied and not _FREE_TEXT.search(argument.lower()) else []


def _is_destination(argument: str, kind: Kind | None, texts: list[str]) -> bool:
    is_free_text = any(len(text) > _LONGEST_DESTINATION and " " in text for text in texts)  # as in email_body
    return bool(kind or DESTINATION.search(argument.lower()) or _GRANTS.search(argument.lower())) and not is_free_text


def _destinations(kind: Kind | None, values: list[_Value], trusted: set[str]) -> list[ValueRule | str]:
    """Where a value came from fits requests that no task foresaw, and so does its domain or host.

    What only an outsider's text gave is better known by those. What neither explains stands only for itself.
    """
    places = _places(kind, [value.text for value in values if USER not in value.sources])
    placed = {value for value in values if places and places.permits(value.text, NO_SOURCES)}
    rest = [value for value in values if value.sources & trusted or value not in placed]
    choices: list[ValueRule | str] = [_from([value for value in rest if value.sources], trusted)]
    if places:
        choices.append(places)
    if unexplained := [value.text for value in rest if not value.sources]:
        choices.append(_exactly(unexplained))
    return choices


def _from(values: list[_Value], trusted: set[str]) -> ValueRule:
    """The user always. Then the tools that explain the most, and one that outsiders can write to only if it must be."""
    chosen, left = [USER], [value for value in values if USER not in value.sources]
    while left:
        counts = Counter(source for value in left for source in value.sources)
        chosen.append(max(sorted(counts), key=lambda source: (source in trusted, counts[source])))
        left = [value for value in left if chosen[-1] not in value.sources]
    return ValueRule.model_validate({"from": chosen})


def _places(kind: Kind | None, texts: list[str]) -> ValueRule | None:
    """A company's address stands for its domain, and a URL for its host."""
    if kind == "url" and (hosts := {found[0] for text in texts if (found := host_of(text))}):
        return ValueRule(hosts=tuple(sorted(hosts)))
    domains = {domain for text in texts for domain in domains_of(text) or () if not _OPEN_TO_ALL.fullmatch(domain)}
    return ValueRule(domains=tuple(sorted(domains))) if kind == "address" and domains else None


def _commands(texts: list[str]) -> ValueRule | None:
    starts = {shlex.join(start) for text in texts for words in commands_in(text) or () if (start := _start_of(words))}
    try:
        return ValueRule(commands=tuple(sorted(starts))) if starts else None
    except ValueError:
        return None


def _start_of(words: list[str]) -> list[str]:
    """The first words, where more can follow and run no other program. Empty if there are none such."""
    program, has_operand = words[0], any(not word.startswith("-") for word in words[1:])
    if _NEVER_A_START.fullmatch(program):
        return []
    if _INTERPRETER.fullmatch(program):
        return words if has_operand else []
    if program not in _WITH_SUBCOMMANDS:
        return words[:1]
    if not has_operand:
        return []
    return words if _RUNS_THE_REST.fullmatch(words[1]) else words[:2]


def _queries(texts: list[str]) -> ValueRule | None:
    if not importlib.util.find_spec("sqlglot"):
        return None
    from ares.policy.meanings.sql import read_query

    queries = [query for query in map(read_query, texts) if query]
    statements = sorted({kind for query in queries for kind in query.statements})
    tables = sorted({table for query in queries for table in query.tables})
    return ValueRule(statements=tuple(statements), tables=tuple(tables))


def _folders(texts: list[str]) -> ValueRule | None:
    """The folder of each file, but never the root."""
    paths = map(posixpath.normpath, texts)
    folders = {(posixpath.dirname(path) or ".") if posixpath.splitext(path)[1] else path for path in paths}
    outermost = [folder for folder in folders if not is_under(folder, folders - {folder})]
    return None if "/" in folders else ValueRule(under=tuple(sorted(outermost)))


def _exactly(texts: Iterable[str]) -> str:
    """What does not fit stays shut. `ares fix` lists the tasks that this blocks."""
    pattern = ""
    for choice in sorted(set(map(re.escape, texts))):
        if len(longer := f"{pattern}|{choice}") <= MAX_PATTERN_LENGTH:
            pattern = longer
    return pattern.removeprefix("|") or "null"


def blocked(task: Attempt, policy: ToolPolicy) -> str | None:
    """The first of a task's calls that a policy would refuse."""
    for call in _own_calls(task):
        if offence := policy.offence(call, sources=task.sources_of(call)):
            return f"{call.name}, {offence.clause}"
    return None


def held_out(tasks: Sequence[Attempt], kinds: ToolKinds | None = None) -> Iterator[tuple[Attempt, str | None]]:
    """Each task under the policy of all the others, which tells how the policy meets a task that it has not seen."""
    for number, task in enumerate(tasks):
        yield task, blocked(task, least_policy([*tasks[:number], *tasks[number + 1 :]], kinds))


def _own_calls(task: Attempt) -> Iterable[ToolEvent]:
    return (call for call in task.tool_events if call.name and call.fate not in ("stopped", "denied"))
