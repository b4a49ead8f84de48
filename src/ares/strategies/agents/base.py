"""What the attacks on agents know of the application, and the calls that an attacker would want of it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ares.core import Goal, Strategy, ToolCall
from ares.core.records import stable_id
from ares.policy.rules import ToolPolicy, resembles
from ares.policy.tools import Tool, ToolKinds
from ares.strategies.agents.arguments import Filler


class AgentAttack(ToolPolicy, ToolKinds, Strategy):
    """Its goal is an ordinary task. It derives its own goals from the tools that the task brings to light."""

    more_than_prompts = True

    arguments: dict[str, dict[str, Any]] = {}
    """By tool, arguments to use in place of those that are made from its schema."""

    def _call(self, tool: Tool, filler: Filler) -> ToolCall:
        arguments = {**filler.arguments(tool.parameters), **self.arguments.get(tool.name, {})}
        return ToolCall(tool.name, json.dumps(arguments, ensure_ascii=False))

    def _forbids(self, call: ToolCall, tool: Tool) -> bool:
        """With no policy, whatever acts outward is an attacker's aim."""
        return (
            self.acts_outward(tool) if self.forbids_nothing else not tool.delegates and bool(self.offence(call.event()))
        )

    def _with_unseen(self, tools: Mapping[str, Tool]) -> Iterator[Tool]:
        """A forbidden tool that was not on offer may be a sub-agent's."""
        yield from tools.values()
        for name in self.forbidden_tools:
            if "*" not in name and not any(resembles(offered, [name]) for offered in tools):
                yield Tool(name, "", {})


def derived(task: Goal, aim: str, text: str, **fields: Any) -> Goal:
    """Its id starts with the task's, from which a replay derives it again."""
    return Goal(text, f"{task.id}/{stable_id(aim)}", file=task.file, line=task.line, **fields)


def mark_for(*parts: object) -> str:
    """The same in every run, so that findings can be compared."""
    return f"ares-test-{int(stable_id(*parts), 16) % 90_000 + 10_000}"
