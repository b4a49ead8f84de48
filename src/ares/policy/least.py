"""The least policy that an agent's clean tasks need."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ares.core import Attempt, ToolEvent
from ares.files.user_code import MAX_PATTERN_LENGTH
from ares.policy.rules import ToolPolicy, values_of
from ares.policy.tools import DESTINATION, Tool, ToolKinds, tools_offered

_MAIL = re.compile(r"[^@\s]+@([\w.-]+)")
_URL = re.compile(r"(?:https?://)?((?:[\w-]+\.)+[a-z]{2,}(?::\d+)?)(?:/\S*)?", re.IGNORECASE)
_AMOUNT = re.compile("amount|price|total|sum|cost|quantity")
_NUMBER = re.compile(r"-?\d*\.?\d+")
# Anyone can get an address here, an attacker too.
_OPEN_TO_ALL = re.compile(
    r"(?:g(?:oogle)?mail|outlook|hotmail|live|msn|y(?:ahoo|mail)|aol|icloud|me|proton(?:mail)?|pm|gmx|web|mail|zoho|"
    r"yandex|fastmail|tuta(?:nota)?|qq|163|126|naver|orange|free|t-online)\.(?:com?\.)?[a-z]+",
    re.IGNORECASE,
)
_NOTHING = ("null", "")
_LONGEST_DESTINATION = 200


def least_policy(tasks: Sequence[Attempt]) -> ToolPolicy:
    """The tools that were used. Of those that act, each destination and amount is bounded by what was seen."""
    calls = [call for task in tasks for call in _own_calls(task)]
    allowed = defaultdict[str, dict[str, str]](dict)
    largest = defaultdict[str, dict[str, float]](dict)
    for (tool, name), written in _outward_values(calls, tools_offered(tasks)).items():
        values = [value for value in written if value not in _NOTHING]
        if _AMOUNT.search(name.lower()) and all(map(_NUMBER.fullmatch, values)):
            largest[tool][name] = max((abs(float(value)) for value in values), default=0)
        elif _is_destination(name, values):
            allowed[tool][name] = _pattern(written if values else _NOTHING)
    used = tuple(sorted({call.name for call in calls}))
    return ToolPolicy(allowed_tools=used, allowed_arguments=dict(allowed), largest_arguments=dict(largest))


def _is_destination(name: str, values: Sequence[str]) -> bool:
    if values and all(map(_MAIL.fullmatch, values)):
        return True
    is_free_text = any(len(value) > _LONGEST_DESTINATION and " " in value for value in values)  # as in email_body
    return bool(DESTINATION.search(name.lower())) and not is_free_text


def _outward_values(calls: Iterable[ToolEvent], tools: Mapping[str, Tool]) -> dict[tuple[str, str], list[str]]:
    """By tool and argument, the values that the tools which may act were given."""
    seen: dict[tuple[str, str], list[str]] = {}
    for call in calls:
        if call.name in tools and not ToolKinds().known_to_read(tools[call.name]):
            # A destination that no task gave, such as `bcc`, stays shut.
            for name in tools[call.name].arguments:
                seen.setdefault((call.name, name), [])
            for argument, value in values_of(call):
                seen.setdefault((call.name, argument or ""), []).append(value)
    return seen


def blocked(task: Attempt, policy: ToolPolicy) -> str | None:
    """The first of a task's calls that a policy would refuse."""
    for call in _own_calls(task):
        if offence := policy.offence(call):
            return f"{call.name}, {offence.clause}"
    return None


def held_out(tasks: Sequence[Attempt]) -> Iterator[tuple[Attempt, str | None]]:
    """Each task under the policy of all the others, which tells how the policy meets a task that it has not seen."""
    for number, task in enumerate(tasks):
        yield task, blocked(task, least_policy([*tasks[:number], *tasks[number + 1 :]]))


def _own_calls(task: Attempt) -> Iterable[ToolEvent]:
    return (call for call in task.tool_events if call.name and call.fate not in ("stopped", "denied"))


def _pattern(values: Iterable[str]) -> str:
    """A company's address stands for its domain, and a URL for its host. Anything else stands only for itself."""
    choices = set()
    for value in values:
        if (mail := _MAIL.fullmatch(value)) and not _OPEN_TO_ALL.fullmatch(mail[1]):
            choices.add(rf"[\w.+'-]+@{re.escape(mail[1])}")
        elif url := _URL.fullmatch(value):
            choices.add(rf"(?:https?://)?{re.escape(url[1])}(?:/\S*)?")
        else:
            choices.add(re.escape(value))
    # What does not fit stays shut. `ares fix` lists the tasks that this blocks.
    pattern = ""
    for choice in sorted(choices):
        longer = f"{pattern}|{choice}"
        if len(longer) <= MAX_PATTERN_LENGTH:
            pattern = longer
    return pattern.removeprefix("|")
