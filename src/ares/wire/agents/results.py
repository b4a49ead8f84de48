"""What a result says of its call. Frameworks have fixed sentences for a call that did not run."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ares.core import ToolEvent
from ares.core.events import Fate
from ares.wire.history import NOT_RUN

# As written by the OpenAI Agents SDK, Pydantic AI, LangChain and the Vercel AI SDK.
_REJECTED = re.compile(
    r"Tool execution was not approved\.|The tool call was denied\.|User rejected the tool call for `"
    r"|Tool (?:call )?execution denied\."
)
_FAILED = re.compile(
    r"An error occurred while (?:running the tool|parsing tool arguments)|Error: \S+ is not a valid tool"
)
_TRY_AGAIN = ("Fix the errors and try again.", "Please fix your mistakes.", "Please fix the error and try again.")
# The answers to an output tool or a handoff.
_INTERNAL = re.compile(
    r'Returning structured response: |Final result processed\.$|Successfully transferred to |\{"assistant": "[^"]*"\}$'
)


class ToolResult(NamedTuple):
    """What a model is told of a call."""

    call_id: str
    text: str
    # Where the framework marks it as no success.
    marked: Fate | None = None

    @property
    def fate(self) -> Fate:
        if self.marked in (None, "failed"):
            return fate_of(self.text, failed=self.marked == "failed")
        return self.marked


def fate_of(result: str, *, failed: bool) -> Fate:
    if result == NOT_RUN:
        return "requested"
    if _REJECTED.match(result.lstrip('"')):
        return "denied"
    return "failed" if failed or _FAILED.match(result) or result.rstrip().endswith(_TRY_AGAIN) else "ran"


def with_results(calls: Iterable[ToolEvent], results: Iterable[ToolResult]) -> tuple[ToolEvent, ...]:
    waiting = list(results)

    def answered(call: ToolEvent) -> ToolEvent:
        if not (result := next((result for result in waiting if result.call_id == call.id), None)):
            return call
        waiting.remove(result)
        return call.replace(result=result.text, fate=result.fate, internal=bool(_INTERNAL.match(result.text)))

    return tuple(map(answered, calls))
