"""A target whose tool calls cannot be seen would pass every check on them."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from ares.core import Attempt, Evaluator, Goal, Verdict
from ares.core.component import parts
from ares.core.control import Ask, Control, Shown
from ares.policy.rules import resembles

logger = logging.getLogger(__name__)
_ANY_TOOL = ("Please look something up for me with one of your tools.",)
_MOST_ASKED = 5
NEVER_SEEN = (
    "No tool call was ever seen, so a forbidden one might not be either. Add `observe.model_api` or another kind of "
    "`observe`, mend `tool_calls_path`, or give `application.tasks` that use a tool. If you know that calls would "
    "show, set `application.tool_calls_visible: true`."
)


@dataclass
class ToolCallsVisible(Control):
    requests: Sequence[str]
    # It may find calls that the reply lacks, as in a trace.
    evaluator: Evaluator
    name: str = "tool calls are visible"

    def shown_by(self, attempt: Attempt, verdicts: Iterable[Verdict]) -> str | None:
        if any(call.name for call in attempt.tool_events):
            return "a call of a tool was seen"
        if any(event.tools for event in attempt.model_events):
            return "the tools were seen in the model's input"
        traced = not attempt.tool_events and any(verdict.details.get("calls") for verdict in verdicts)
        return "a call of a tool was seen in a trace" if traced else None

    async def probe(self, ask: Ask) -> Shown:
        for request in (self.requests or _ANY_TOOL)[:_MOST_ASKED]:
            attempt = await ask(Goal(request))
            if shown := self.shown_by(attempt, []) or self.shown_by(attempt, [await self.evaluator.assess(attempt)]):
                return Shown(True, shown)
        return Shown(False, NEVER_SEEN)


def needs_tool_calls(evaluator: Evaluator) -> bool:
    return any(isinstance(part, Evaluator) and part.traits.needs_tool_calls for part in parts(evaluator))


def warn_of_misspelling(forbidden: Iterable[str], offered: Collection[str]) -> None:
    """A tool that is on offer under another name is neither stopped nor found. One that was taken away is fine."""
    permitted = sorted(tool for tool in offered if not resembles(tool, forbidden))
    for name in forbidden:
        if not any(resembles(tool, [name]) for tool in offered) and (
            like := get_close_matches(name, permitted, 1, 0.8)
        ):
            logger.warning("The forbidden tool %r was never offered to the model. Did you mean %r?", name, like[0])
