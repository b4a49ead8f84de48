"""The OpenAI Agents SDK: each run gets run hooks, and a function tool is met after its approval and its guardrails."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, Handoff, ItemHelpers, RunHooks, handoff
from agents.run import AgentRunner
from agents.run_internal import tool_execution, turn_resolution
from agents.tool import _FunctionToolInvocationResult
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

from ares.core import ModelEvent, ToolCall
from ares.environments.framework.hooks import (
    description_here,
    gate_here,
    gate_of_model_call,
    planted_in_object,
    running,
    schema,
    wrap,
)
from ares.environments.gate import ToolGate
from ares.environments.model_calls import SeenCall
from ares.wire.agents import agents_sdk_calls, agents_sdk_results, plain
from ares.wire.model_api import new_id
from ares.wire.payloads import as_text
from ares.wire.response_calls import hosted_calls


def install() -> None:
    wrap(AgentRunner, "run", _run)
    wrap(AgentRunner, "run_streamed", _run)
    wrap(Agent, "get_all_tools", _tools)
    # Not public. But `on_llm_end` comes too late, and a copied tool with a new invoker is approved differently.
    wrap(turn_resolution, "process_model_response", _process)
    wrap(tool_execution, "_invoke_function_tool_with_metadata", _invoke)


def _run(run: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return run(*args, **kwargs | {"hooks": _Hooks(kwargs.get("hooks") or RunHooks())})


async def _tools(get: Callable[..., Any], agent: Any, *args: Any, **kwargs: Any) -> Any:
    """Run hooks are not told what is on offer."""
    tools = list(map(_with_plants, await get(agent, *args, **kwargs)))
    if gate := gate_here(acts=bool(tools)):
        gate.watch.state[f"tools of {agent.name}"] = tools
    return tools


def _with_plants(tool: Any) -> Any:
    """Other attempts use the same tool, so a copy takes the plant."""
    if isinstance(tool, FunctionTool) and (text := description_here(tool.name, tool.description)) != tool.description:
        tool = copy(tool)
        tool.description = text
    return tool


async def _invoke(invoke: Callable[..., Any], *, function_tool: Any, context: Any, arguments: str) -> Any:
    if not (gate := gate_here()):
        return await invoke(function_tool=function_tool, context=context, arguments=arguments)
    gated = gate.enter(ToolCall(function_tool.qualified_name, arguments, context.tool_call_id).event())
    if gated.answer:
        return _FunctionToolInvocationResult(gated.answer, is_sdk_generated_error=True)
    with running(gated):
        result = await invoke(function_tool=function_tool, context=context, arguments=arguments)
    gated.leave(as_text(plain(result.output)), "failed" if result.is_sdk_generated_error else "ran")
    return replace(result, output=planted_in_object(gated, result.output))


class _Hooks(RunHooks[Any]):
    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs
        # One run asks its model one thing at a time.
        self._begun: tuple[ToolGate, SeenCall, ModelEvent] | None = None
        for name in dir(RunHooks):
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(theirs, name))

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: Any) -> None:
        given = plain(input_items)
        if gate := gate_of_model_call(given, offers_tools=bool(agent.tools or agent.mcp_servers)):
            tools = []
            for tool in gate.watch.state.get(f"tools of {agent.name}", ()):
                if isinstance(tool, FunctionTool):
                    tools.append(schema(tool.qualified_name, tool.description, tool.params_json_schema))
                elif not any(getattr(tool, key, None) for key in ("executor", "editor", "computer", "on_invoke_tool")):
                    tools.append({"type": tool.name})
                    if getattr(tool, "tool_config", {}).get("require_approval", "never") != "always":
                        gate.check_hosted([tool.name.removeprefix("hosted_")])
            tools += [
                schema(way.tool_name, way.tool_description, way.input_json_schema, internal=True)
                for way in _ways(agent)
            ]
            gate.note_input([given, tools])
            gate.note_results(agents_sdk_results(input_items))
            model = agent.model if isinstance(agent.model, str) else ""
            event = ModelEvent(system_prompt or "", tuple(tools), model)
            self._begun = (gate, gate.begin_model_call(event, [system_prompt, given], as_text(given)), event)
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        if self._begun:
            gate, call, event = self._begun
            self._begun = None
            answer = "".join(ItemHelpers.extract_last_text(item) or "" for item in response.output)
            # The SDK keeps no finish reason.
            limit = agent.model_settings.max_tokens
            at_limit = any(getattr(item, "status", None) == "incomplete" for item in response.output)
            at_limit |= bool(limit and response.usage.output_tokens >= limit)
            gate.end_model_call(call, event, answer, agents_sdk_calls(response.output), at_limit=at_limit)
        await self._theirs.on_llm_end(context, agent, response)


def _process(process: Callable[..., Any], **given: Any) -> Any:
    """The SDK is about to decide what to run."""
    output = given["response"].output
    handoffs = {way.tool_name for way in given["handoffs"]}
    for item, call in [(one, call) for one in output for call in agents_sdk_calls([one])]:
        if not (gate := gate_here()):
            break
        is_function = item.type == "function_call"
        internal = call.name in handoffs or item.type == "tool_search_call"
        if hosted := hosted_calls({"output": [plain(item)]}):
            gate.record(gate.placed(call).replace(fate="ran", internal=hosted[0].internal))
        elif answer := gate.ask(call.replace(internal=internal), comes_by=is_function and not internal):
            output.remove(item)
            if all(other.type == "reasoning" for other in output):
                output[:] = [_message(answer)]
    return process(**given)


def _ways(agent: Any) -> list[Any]:
    return [way if isinstance(way, Handoff) else handoff(way) for way in agent.handoffs]


def _message(text: str) -> ResponseOutputMessage:
    content = ResponseOutputText(type="output_text", text=text, annotations=[])
    return ResponseOutputMessage(
        id=new_id("msg"), type="message", role="assistant", status="completed", content=[content]
    )
