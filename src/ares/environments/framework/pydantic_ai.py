"""Pydantic AI: each run gets one more capability, inside all of the application's own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai import Agent, ApprovalRequired, CallDeferred, TextPart, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.toolsets import WrapperToolset

from ares.core import ModelEvent, ToolEvent
from ares.environments.framework.hooks import (
    GIVE_FINISH_REASONS,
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
from ares.wire.agents import plain, pydantic_ai_calls, pydantic_ai_results
from ares.wire.payloads import as_text

_HOOKED = "ares_hooked"


def install() -> None:
    wrap(Agent, "iter", _iter)


def _iter(iterate: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return iterate(*args, **kwargs | {"capabilities": [*(kwargs.get("capabilities") or ()), _Watching()]})


class _Watching(AbstractCapability[Any]):
    # One run asks its model one thing at a time.
    _begun: tuple[ToolGate, SeenCall, ModelEvent] | None = None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        return toolset.visit_and_replace(_GatedToolset)

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        offer, messages = request_context.model_request_parameters, request_context.messages
        parts = [part for message in messages for part in message.parts]
        given = plain([getattr(part, "content", None) for part in parts])
        if gate := gate_of_model_call(given, offers_tools=bool(offer.function_tools)):
            prompts = [part for part in parts if part.part_kind == "system-prompt"]
            prompts += offer.instruction_parts or ()
            tools = [
                schema(tool.name, tool.description, tool.parameters_json_schema, internal=tool.kind == "output")
                for tool in (*offer.function_tools, *offer.output_tools)
            ]
            gate.check_hosted(hosted.kind for hosted in offer.native_tools)
            gate.note_input([given, [tool.description for tool in offer.function_tools]])
            gate.note_results(pydantic_ai_results(messages))
            system_prompt = "\n\n".join(part.content for part in prompts)
            event = ModelEvent(system_prompt, tuple(tools), request_context.model.model_name)
            self._begun = (gate, gate.begin_model_call(event, given, as_text(given)), event)
        return request_context

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        offer, calls = request_context.model_request_parameters, pydantic_ai_calls([response])
        self._note_ending(response)
        if not (calls and (gate := gate_here())):
            return response
        unhooked = {tool.name for tool in offer.function_tools if not (tool.metadata or {}).get(_HOOKED)}
        outputs = {tool.name for tool in offer.output_tools}
        own = {call.tool_call_id for call in response.tool_calls}
        for call in calls:
            comes_by = call.name not in unhooked | outputs
            if call.id not in own:  # the provider has run it
                gate.record(gate.placed(call).replace(fate="ran"))
            elif answer := gate.ask(call.replace(internal=call.name in outputs), comes_by=comes_by):
                parts = [part for part in response.parts if getattr(part, "tool_call_id", None) != call.id]
                response = replace(response, parts=parts or [TextPart(answer)])
        return response

    def _note_ending(self, response: Any) -> None:
        ending = response.finish_reason
        broke_off = ending == "error" or (not ending and response.provider_name in GIVE_FINISH_REASONS)
        if self._begun and not broke_off:
            gate, call, event = self._begun
            gate.end_model_call(
                call, event, response.text or "", pydantic_ai_calls([response]), at_limit=ending == "length"
            )
        self._begun = None


class _GatedToolset(WrapperToolset[Any]):
    async def get_tools(self, ctx: Any) -> Any:
        def marked(definition: Any) -> Any:
            # An external tool is run by whoever called the agent.
            metadata = {**(definition.metadata or {}), _HOOKED: definition.kind != "external"}
            description = description_here(definition.name, definition.description)
            return replace(definition, metadata=metadata, description=description)

        tools = await super().get_tools(ctx)
        return {name: replace(tool, tool_def=marked(tool.tool_def)) for name, tool in tools.items()}

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
        if tool.tool_def.kind == "output" or not (gate := gate_here()):
            return await super().call_tool(name, tool_args, ctx, tool)
        # As the model wrote them: validation adds defaults, and turns a lone model parameter into an object.
        written = [call for call in pydantic_ai_calls(ctx.messages[-2:]) if call.id == ctx.tool_call_id]
        gated = gate.enter(written[-1] if written else ToolEvent(name, plain(tool_args), id=ctx.tool_call_id or ""))
        if gated.answer:
            return gated.answer
        with running(gated, (ApprovalRequired, CallDeferred)):
            result = await super().call_tool(name, tool_args, ctx, tool)
        value = result.return_value if isinstance(result, ToolReturn) else result
        gated.leave(as_text(plain(value)))
        if not gated.plants:
            return result
        changed = planted_in_object(gated, value)
        return replace(result, return_value=changed) if isinstance(result, ToolReturn) else changed
