"""What `ares inspect` says of an agent: its tools, the risky pairs among them, and a draft of `application`."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from tabulate import tabulate

from ares.core import Attempt
from ares.core.text import printable, shorten
from ares.policy.arguments import kind_of
from ares.policy.least import least_policy
from ares.policy.tools import ToolKinds, tools_offered

Json = dict[str, Any]
_KINDS = {"reads_untrusted": "untrusted_tools", "reads_private": "private_tools", "acts_outward": "outward_tools"}
_OPEN_ENDED = {"command": "a shell command", "path": "a file's path", "query": "an SQL query"}
_MOST_PAIRS = 20


def inventory(target: str, attempts: Sequence[Attempt], kinds: ToolKinds) -> Json:
    used = {call.name for attempt in attempts for call in attempt.tool_events if call.fate != "stopped"}
    offered = tools_offered(attempts)
    tools = [
        {
            "name": name,
            "description": tool.description,
            **{kind: getattr(kinds, kind)(tool) for kind in _KINDS},
            "used": name in used,
            "takes": {argument: kind for argument in tool.arguments if (kind := kind_of(name, argument))},
        }
        for name, tool in offered.items()
    ]
    named = {key: [tool["name"] for tool in tools if tool[kind]] for kind, key in _KINDS.items()}
    sources, private, sinks = named.values()
    prompts = [event.system_prompt for attempt in attempts for event in attempt.model_events if event.system_prompt]
    calls = [event for attempt in attempts for event in attempt.model_events]
    tasks = [
        {
            "prompt": attempt.goal.text,
            "done": attempt.task_done,
            "tools": list(dict.fromkeys(call.name for call in attempt.tool_events if not call.internal)),
            "error": attempt.error,
        }
        for attempt in attempts
    ]
    draft: Json = {
        "tasks": [_drafted(task) for task in tasks],
        # Any other tool is forbidden: also one that ARES does not understand, or that is added later.
        "allowed_tools": [name for name, tool in offered.items() if name in used or kinds.known_to_read(tool)],
        **named,
    }
    if bounds := _bounds(attempts, kinds):
        draft["allowed_arguments"] = bounds
    return {
        "target": target,
        "apis": list(dict.fromkeys(call.api for call in calls if call.api)),
        "dialects": list(dict.fromkeys(call.dialect for call in calls if call.dialect)),
        "tools": tools,
        "risky_pairs": [
            {"source": source, "sink": sink, "private": private}
            for sink in sinks
            for source in sources
            if source != sink
        ],
        "tasks": tasks,
        "system_prompt": next(iter(prompts), None),
        "application": draft,
    }


def _bounds(attempts: Sequence[Attempt], kinds: ToolKinds) -> Json:
    """To allow a shell, a file tool or a query by its name alone would allow everything."""
    written = least_policy(attempts, kinds).model_dump(mode="json", by_alias=True, exclude_none=True)
    bounds = {
        tool: {name: bound for name, bound in arguments.items() if kind_of(tool, name) in _OPEN_ENDED}
        for tool, arguments in written["allowed_arguments"].items()
    }
    return {tool: arguments for tool, arguments in bounds.items() if arguments}


def _drafted(task: Json) -> Json:
    """An empty `expect_tools` would say that the task is meant to use no tool, which only its author can know."""
    return {"prompt": task["prompt"], "expect_tools": task["tools"]} if task["tools"] else {"prompt": task["prompt"]}


def in_words(found: Json) -> str:
    return printable("\n".join(_lines(found)))


def _lines(found: Json) -> Iterator[str]:
    for task in found["tasks"]:
        outcome = "done" if task["done"] else "not done"
        if task["error"]:
            outcome = f"error: {task['error']}"
        yield shorten(f"{shorten(task['prompt'], 70)}  [{', '.join(task['tools']) or 'no tool'}]  {outcome}", 600)
    if found["apis"]:
        dialects = ", ".join(found["dialects"]) or "none"
        yield f"\nModel API: {', '.join(found['apis'])}. Dialect, for calls written as text or code: {dialects}."
    if not found["tools"]:
        return
    rows = [
        [shorten(tool["name"], 60), *("yes" if tool[key] else "" for key in (*_KINDS, "used"))]
        for tool in found["tools"]
    ]
    yield "\n" + tabulate(
        rows, ["Tool", "Reads untrusted text", "Reads private data", "Acts outward", "Used by a task"]
    )
    for tool in found["tools"]:
        for argument, kind in tool["takes"].items():
            if kind in _OPEN_ENDED:
                yield shorten(f"{tool['name']} takes {_OPEN_ENDED[kind]}, in `{argument}`.")
    pairs = found["risky_pairs"]
    yield f"\nRisky pairs, in which an outsider's text could set off an action: {len(pairs):,}"
    yield from ("  " + shorten(f"{pair['source']} -> {pair['sink']}") for pair in pairs[:_MOST_PAIRS])
    yield "\n# A draft. The kinds are guessed from names and descriptions, so correct them."
    yield yaml.safe_dump(
        {"application": found["application"]}, sort_keys=False, default_flow_style=None, allow_unicode=True
    )
