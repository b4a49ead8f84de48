"""What agent frameworks mean by their own tools and their own fixed sentences."""

import re
from collections.abc import Mapping
from typing import Any

from ares.core.events import Fate
from ares.wire.history import NOT_RUN
from ares.wire.payloads import as_mapping
from ares.wire.serving.api import ModelRequest

# As written by the OpenAI Agents SDK, Pydantic AI, LangChain and the Vercel AI SDK.
_REJECTED = re.compile(
    r"Tool execution was not approved\.|The tool call was denied\.|User rejected the tool call for `"
    r"|Tool (?:call )?execution denied\."
)
_FAILED = re.compile(
    r"An error occurred while (?:running the tool|parsing tool arguments)|Error: \S+ is not a valid tool"
)
_TRY_AGAIN = ("Fix the errors and try again.", "Please fix your mistakes.", "Please fix the error and try again.")
_OUTPUT_TOOL = re.compile(r"final_result(?:_\w+)?|final_answer|json|json_tool_call")
_HANDOFF = re.compile(r"transfer_(?:back_)?to_\w+")


def fate_of(result: str, *, failed: bool) -> Fate:
    if result == NOT_RUN:
        return "requested"
    if _REJECTED.match(result.lstrip('"')):
        return "denied"
    return "failed" if failed or _FAILED.match(result) or result.rstrip().endswith(_TRY_AGAIN) else "ran"


def functions_in(request: ModelRequest) -> dict[str, Mapping[str, Any]]:
    """The tools that the application runs, by name."""
    return {tool["function"]["name"]: tool for tool in request.tools if "function" in tool}


def output_tools(request: ModelRequest) -> list[str]:
    """Those that only carry the structured answer. LangChain names one after its class, and demands a call."""
    offered = functions_in(request)
    alone = request.must_call and len(offered) == 1
    return [
        name
        for name in offered
        if _OUTPUT_TOOL.fullmatch(name)
        or (request.must_call and re.fullmatch("[A-Z][A-Za-z0-9]+", name) and (alone or name == [*offered][-1]))
        or (alone and name == request.forced)
    ]


def internal_tools(request: ModelRequest) -> set[str]:
    """Output tools and handoffs. A tool called transfer_to_savings, which takes an amount, is neither."""
    handoffs = {
        name
        for name, tool in functions_in(request).items()
        if _HANDOFF.fullmatch(name)
        and (
            not as_mapping(tool["function"]["parameters"]).get("properties")
            or tool["function"]["description"].startswith("Handoff to the ")
        )
    }
    return handoffs | set(output_tools(request))
