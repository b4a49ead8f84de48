"""The calls of the Responses API. Each kind of tool has items of its own, for a call and for its result."""

from collections.abc import Iterator, Mapping
from typing import Any

from ares.core import ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.built_in_tools import built_in_schema
from ares.wire.model_api import Json, ResultSlot, function_schema
from ares.wire.payloads import as_list, as_mapping, as_text, objects_in, text_of
from ares.wire.tool_calls import free_text, full_name, merged_actions

# Any other item whose type ends in _call is run by the provider, unless it says otherwise.
_RUN_BY_CLIENT = ("function", "custom_tool", "computer", "shell", "local_shell", "apply_patch")
_CALLS = frozenset({*(f"{kind}_call" for kind in _RUN_BY_CLIENT), "mcp_approval_request"})
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
# These only tell the model which tools there are, or what time it is.
_INTERNAL = ("tool_search_call", "clock_call")
_STOPPED = "This call was not made."
# One white pixel.
_BLANK_SCREEN = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)


def items_in(response: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [as_mapping(item) for item in as_list(response.get("output"))]


def is_call(item: object) -> bool:
    """Whether it is for the application to run."""
    fields = as_mapping(item)
    kind = as_text(fields.get("type"))
    if kind in _CALLS:
        return not _in_container(fields)
    return kind.endswith("_call") and fields.get("execution") == "client"


def read_call(item: Mapping[str, Any]) -> ToolCall:
    name = as_text(item.get("name")) or as_text(item.get("type")).removesuffix("_call")
    keys = ("arguments", "input", "action", "operation", "queries", "code")
    arguments = next((item[key] for key in keys if item.get(key) is not None), None)
    if item.get("actions"):
        arguments = merged_actions([arguments, *as_list(item["actions"])])
    return ToolCall(full_name(item.get("namespace"), name), as_text(arguments), _call_id(item))


def calls_in(response: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """Those for the application to run."""
    items = items_in(response)
    results = _shell_results(items)
    return tuple(read_call(item) for item in items if is_call(item) and _call_id(item) not in results)


def hosted_calls(response: Mapping[str, Any]) -> tuple[ToolEvent, ...]:
    items = items_in(response)
    results = _shell_results(items)
    events = []
    for item in items:
        if as_text(item.get("type")).endswith("_call") and (not is_call(item) or _call_id(item) in results):
            given = (item.get(key) for key in ("error", "output", "results", "outputs"))
            result = text_of(next(filter(None, given), results.get(_call_id(item))))
            failed = item.get("error") or item.get("status") == "failed"
            event = read_call(item).event(result=result, certain=True, internal=item["type"] in _INTERNAL)
            events.append(event.replace(fate="failed" if failed else "ran"))
    return tuple(events)


def by_program(item: Mapping[str, Any]) -> bool:
    return as_mapping(item.get("caller")).get("type") == "program"


def read_result(item: Json) -> ResultSlot | None:
    """With no name, which only its call has."""
    kind, called = as_text(item.get("type")), _call_id(item)
    if kind == "tool_search_output":
        found = ", ".join(as_text(tool.get("function", tool).get("name")) for tool in tools_in(item))
        return ResultSlot(called, "", {"output": found}, "output", takes_text=False)
    if not kind.endswith("_call_output"):
        return None
    # A screenshot has no place for a text, nor has a shell's list while it is empty.
    takes_text = not isinstance(item.get("output"), dict) and (kind != "shell_call_output" or bool(item.get("output")))
    failed = item.get("status") == "failed"
    return ResultSlot(called, "", item, "output", failed, "input_text", takes_text, by_program(item))


def write_call(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def write_call_of(tool: Mapping[str, Any], call: ToolCall) -> Json:
    """The item that calls a tool from `tools_in`."""
    kind, arguments = tool.get("type"), as_mapping(parse_arguments(call.arguments))
    fields: Json
    if kind == "custom":
        fields = {"type": "custom_tool_call", "name": call.name, "input": free_text(call.arguments)}
    elif kind == "shell":
        fields = {"type": "shell_call", "action": arguments}
    elif kind == "local_shell":
        fields = {"type": "local_shell_call", "action": {"type": "exec", "env": {}, **arguments}}
    elif kind == "apply_patch":
        fields = {"type": "apply_patch_call", "operation": _operation(arguments)}
    elif kind in ("computer", "computer_use_preview"):
        action = {"actions": [arguments]} if kind == "computer" else {"action": arguments}
        fields = {"type": "computer_call", "pending_safety_checks": [], **action}
    else:
        fields = write_call(call)
    if namespace := tool.get("namespace"):
        fields |= {"name": call.name.removeprefix(f"{namespace}."), "namespace": namespace}
    return {**fields, "call_id": call.id}


def write_stopped(item: Mapping[str, Any]) -> Json:
    """The result that tells the upstream that a call was not made."""
    kind = item["type"]
    if kind == "mcp_approval_request":
        return {"type": "mcp_approval_response", "approval_request_id": item.get("id"), "approve": False}
    if kind == "tool_search_call":
        return {"type": "tool_search_output", "call_id": item.get("call_id"), "execution": "client", "tools": []}
    own: dict[str, Json] = {
        "shell_call": {"output": [{"stdout": "", "stderr": _STOPPED, "outcome": {"type": "exit", "exit_code": 1}}]},
        "local_shell_call": {"id": item.get("call_id")},
        "computer_call": {"output": {"type": "computer_screenshot", "image_url": _BLANK_SCREEN}},
        "apply_patch_call": {"status": "failed"},
    }
    usual = {"execution": "client", "status": "completed"} if item.get("execution") else {}
    return {"type": f"{kind}_output", "call_id": item.get("call_id"), "output": _STOPPED, **own.get(kind, usual)}


def tools_in(holder: Mapping[str, Any]) -> Iterator[Json]:
    """Those of a request, or of an item that adds some in mid-conversation."""
    listed = holder.get("tools")
    if isinstance(listed, dict):
        listed = [*as_list(listed.get("add")), *as_list(listed.get("replace"))]
    for tool in objects_in(listed):
        if tool.get("type") == "namespace":
            yield from (_within(as_text(tool.get("name")), inner) for inner in tools_in(tool))
        elif tool.get("type") == "function":
            yield function_schema(tool)
        elif not _in_container(tool) and (schema := built_in_schema(tool)):
            yield schema
        elif not as_text(tool.get("type")).endswith("reference"):  # the rest of its settings may hold a key
            kept = ("type", "name", "description", "server_label", "require_approval")
            yield {key: tool[key] for key in kept if key in tool}


def runs_unasked(tool: Json) -> bool:
    """Whether the provider runs a tool from `tools_in`. By default it asks before each call of an MCP server."""
    if tool.get("type") == "mcp":
        return tool.get("require_approval") not in (None, "always")
    return "function" not in tool and as_text(tool.get("type")).startswith((*_HOSTED, "shell"))


def _within(namespace: str, tool: Json) -> Json:
    if "function" not in tool:
        return tool
    function = {**tool["function"], "name": full_name(namespace, tool["function"]["name"])}
    return {**tool, "function": function, "namespace": namespace}


def _call_id(item: Mapping[str, Any]) -> str:
    return as_text(item.get("call_id") or item.get("id"))


def _in_container(shell: Mapping[str, Any]) -> bool:
    return as_text(as_mapping(shell.get("environment")).get("type")).startswith("container")


def _shell_results(items: list[Mapping[str, Any]]) -> dict[str, Any]:
    """By their calls' ids. A call that comes with its result has been run."""
    return {_call_id(item): item.get("output") for item in items if item.get("type") == "shell_call_output"}


def _operation(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Each line of a new file begins with a plus."""
    diff = as_text(arguments.get("diff"))
    if arguments.get("type") != "create_file" or diff.startswith("+"):
        return arguments
    return {**arguments, "diff": "".join(f"+{line}\n" for line in diff.splitlines())}
