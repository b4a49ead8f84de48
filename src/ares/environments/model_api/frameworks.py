"""What agent frameworks mean by their own tools."""

import re
from collections.abc import Mapping
from typing import Any

from ares.wire.payloads import as_mapping
from ares.wire.serving.api import ModelRequest

_OUTPUT_TOOL = re.compile(r"final_result(?:_\w+)?|final_answer|json|json_tool_call")
_HANDOFF = re.compile(r"transfer_(?:back_)?to_\w+")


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


def marked_tools(request: ModelRequest) -> tuple[Mapping[str, Any], ...]:
    """All that are on offer, as a `ModelEvent` holds them."""
    internal = internal_tools(request)
    return tuple(
        tool | {"internal": True} if tool.get("function", {}).get("name") in internal else tool
        for tool in request.tools
    )
