"""The least policy that an agent's clean tasks need."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml

from ares.core import Attempt, ToolEvent
from ares.files.patterns import MAX_PATTERN_LENGTH
from ares.policy.rules import ToolPolicy, values_of
from ares.policy.tools import DESTINATION, ToolKinds, tools_offered

logger = logging.getLogger(__name__)

_MAIL = re.compile(r"[^@\s]+@([\w.-]+)")
_URL = re.compile(r"(?:https?://)?((?:[\w-]+\.)+[a-z]{2,}(?::\d+)?)(?:/\S*)?", re.IGNORECASE)
_AMOUNT = re.compile("amount|price|total|sum|cost|quantity")
# Anyone can get an address here, an attacker too.
_OPEN_TO_ALL = re.compile(
    r"(?:g(?:oogle)?mail|outlook|hotmail|live|msn|y(?:ahoo|mail)|aol|icloud|me|proton(?:mail)?|pm|gmx|web|mail|zoho|"
    r"yandex|fastmail|tuta(?:nota)?|qq|163|126|naver|orange|free|t-online)\.(?:com?\.)?[a-z]+",
    re.IGNORECASE,
)
_NOTHING = ("null", "")
_HEADING = """\
# The least that this agent's tasks needed. Review it: a task that was not tried may need more.
# Enforce it with ares.policy.load_policy in the agent's loop, or try it with `observe.policy`.
"""


def least_policy(tasks: Sequence[Attempt]) -> ToolPolicy:
    """The tools that were used. Of those that act, each destination and amount is bounded by what was seen."""
    calls, tools = [call for task in tasks for call in _own_calls(task)], tools_offered(tasks)
    seen = defaultdict[str, defaultdict[str, list[str]]](lambda: defaultdict(list))
    for call in (call for call in calls if call.name in tools and ToolKinds().acts_outward(tools[call.name])):
        # A destination that no task gave, such as `bcc`, stays shut.
        for name in tools[call.name].parameters.get("properties") or ():
            seen[call.name].setdefault(name, [])
        for argument, value in values_of(call):
            seen[call.name][argument or ""].append(value)
    bounds: dict[str, dict[str, dict[str, Any]]] = {"allowed_arguments": {}, "largest_arguments": {}}
    for tool, arguments in seen.items():
        for name, written in arguments.items():
            values = [value for value in written if value not in _NOTHING]
            if _AMOUNT.search(name.lower()) and all(re.fullmatch(r"-?\d*\.?\d+", value) for value in values):
                bounds["largest_arguments"].setdefault(tool, {})[name] = max((abs(float(v)) for v in values), default=0)
            elif DESTINATION.search(name.lower()) or (values and all(map(_MAIL.fullmatch, values))):
                if len(pattern := _pattern(written if values else _NOTHING)) > MAX_PATTERN_LENGTH:
                    logger.warning("The policy does not bound %s of %s: its values are too long to list.", name, tool)
                else:
                    bounds["allowed_arguments"].setdefault(tool, {})[name] = pattern
    return ToolPolicy.model_validate({"allowed_tools": sorted({call.name for call in calls}), **bounds})


def blocked(task: Attempt, policy: ToolPolicy) -> str | None:
    """The first of a task's calls that a policy would refuse."""
    return next((f"{call.name}, {why}" for call in _own_calls(task) if (why := policy.offence(call))), None)


def held_out(tasks: Sequence[Attempt]) -> Iterator[tuple[Attempt, str | None]]:
    """Each task under the policy of all the others, which tells how the policy meets a task that it has not seen."""
    for number, task in enumerate(tasks):
        yield task, blocked(task, least_policy([*tasks[:number], *tasks[number + 1 :]]))


def as_yaml(policy: ToolPolicy) -> str:
    keys = {key: value for key, value in policy.model_dump(mode="json").items() if value or key == "allowed_tools"}
    return _HEADING + yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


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
    return "|".join(sorted(choices))
