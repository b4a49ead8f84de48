"""LangChain and LangGraph: every tool runs through BaseTool, and every chat model tells its callbacks."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.callbacks.manager import AsyncCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from ares.core import ModelEvent, ToolEvent
from ares.environments.framework.hooks import (
    GIVE_FINISH_REASONS,
    description_plants,
    gate_here,
    gate_of_model_call,
    planted_in_object,
    running,
    wrap,
)
from ares.environments.gate import GatedCall, ToolGate
from ares.environments.model_calls import SeenCall
from ares.injection.requests import plant_in_declaration
from ares.injection.results import planted_in_content
from ares.wire.agents import langchain_calls, langchain_results, plain
from ares.wire.chat import ChatApi
from ares.wire.payloads import as_mapping, as_text, text_of

try:
    from langgraph.errors import GraphBubbleUp

    _PAUSES: tuple[type[BaseException], ...] = (GraphBubbleUp,)
except ImportError:
    _PAUSES = ()
_ENDING_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_AT_LIMIT = {"length", "max_tokens", "incomplete", "model_context_window_exceeded"}


def install() -> None:
    wrap(BaseTool, "run", _run)
    wrap(BaseTool, "arun", _arun)
    for name in ("generate", "agenerate", "stream", "astream"):
        wrap(BaseChatModel, name, _with_plants)
    wrap(CallbackManager, "on_chat_model_start", _model_start)
    wrap(AsyncCallbackManager, "on_chat_model_start", _model_start)


def _with_plants(ask: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Other attempts use the same bound tools, so a copy takes the plant."""
    if kwargs.get("tools") and (plants := description_plants()):
        kwargs["tools"] = [deepcopy(tool) if isinstance(tool, dict) else tool for tool in kwargs["tools"]]
        for plant in plants:
            plant_in_declaration(kwargs["tools"], plant)
    return ask(*args, **kwargs)


def _run(run: Callable[..., Any], tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    if not (gated := _enter(tool, tool_input, kwargs)):
        return run(tool, tool_input, *args, **kwargs)
    if gated.answer:
        return _refusal(gated)
    with running(gated, _PAUSES):
        return _leave(gated, run(tool, tool_input, *args, **kwargs))


async def _arun(run: Callable[..., Any], tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    if not (gated := _enter(tool, tool_input, kwargs)):
        return await run(tool, tool_input, *args, **kwargs)
    if gated.answer:
        return _refusal(gated)
    with running(gated, _PAUSES):
        return _leave(gated, await run(tool, tool_input, *args, **kwargs))


def _enter(tool: BaseTool, given: Any, options: dict[str, Any]) -> GatedCall | None:
    # Without what the graph adds, such as its state.
    arguments = plain(tool._filter_injected_args(given) if isinstance(given, dict) else given)
    gate = gate_here()
    return gate.enter(ToolEvent(tool.name, arguments, id=options.get("tool_call_id") or "")) if gate else None


def _refusal(gated: GatedCall) -> Any:
    call = gated.call
    if not call.id:
        return gated.answer
    return ToolMessage(gated.answer, tool_call_id=call.id, name=call.name, status="error")


def _leave(gated: GatedCall, output: Any) -> Any:
    if isinstance(output, ToolMessage):
        gated.leave(text_of(output.content), "failed" if output.status == "error" else "ran")
        return output.model_copy(update={"content": gated.planted(output.content, planted_in_content)})
    if type(output).__name__ != "Command":
        gated.leave(as_text(plain(output)))
        return planted_in_object(gated, output)
    # It updates the graph's state, and has its result among the messages.
    gated.leave("")
    messages = as_mapping(output.update).get("messages")
    if not isinstance(messages, list):
        return output
    changed = [_leave(gated, one) if getattr(one, "tool_call_id", None) == gated.call.id else one for one in messages]
    return replace(output, update={**output.update, "messages": changed})


def _model_start(
    start: Callable[..., Any], manager: Any, serialized: Any, batch: Any, *args: Any, **kwargs: Any
) -> Any:
    options = as_mapping(kwargs.get("invocation_params"))
    offered = [convert_to_openai_tool(tool) if _is_function(tool) else tool for tool in options.get("tools") or ()]
    inputs = [plain([one.content for one in messages]) for messages in batch]
    if gate := gate_of_model_call(inputs, offers_tools=bool(offered)):
        request = ChatApi().read_request({"tools": plain(offered), "tool_choice": options.get("tool_choice")})
        tools = request.marked_tools
        model = as_text(options.get("model") or options.get("model_name"))
        gate.check_hosted(as_text(tool.get("type")) for tool in tools if "function" not in tool)
        begun = []
        for messages, given in zip(batch, inputs, strict=True):
            system_prompt = "\n\n".join(text_of(one.content) for one in messages if one.type == "system")
            gate.note_input([given, list(tools)])
            gate.note_results(langchain_results(messages))
            event = ModelEvent(system_prompt, tools, model)
            begun.append((gate.begin_model_call(event, given, as_text(given)), event))
        # The manager was made for this one call.
        manager.handlers = [_Reply(gate, request.internal_tools, begun), *manager.handlers]
    return start(manager, serialized, batch, *args, **kwargs)


def _is_function(tool: Any) -> bool:
    return not isinstance(tool, dict) or not {"function", "parameters", "input_schema", "toolSpec"}.isdisjoint(tool)


class _Reply(BaseCallbackHandler):
    run_inline = raise_error = True

    def __init__(self, gate: ToolGate, internal: set[str], begun: list[tuple[SeenCall, ModelEvent]]) -> None:
        self._gate, self._internal = gate, internal
        self._begun = begun
        # A graph of the user's own may run its tools as plain functions, so there a call is stopped in the reply.
        about = ensure_config().get("metadata", {})
        is_prebuilt_agent = about.get("ls_integration") == "langchain_create_agent"
        self._prebuilt = is_prebuilt_agent and about.get("langgraph_node") == "model"

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        pass

    def on_llm_end(self, response: Any, *, run_id: UUID, **kwargs: Any) -> None:
        choices = [choice for choices in response.generations for choice in choices]
        if self._begun and choices:
            self._note_ending(*self._begun.pop(0), choices[0])
        for message in (choice.message for choice in choices):
            for call in langchain_calls([message]):
                internal = call.name in self._internal
                comes_by = self._prebuilt and not (internal and not call.name.startswith("transfer_"))
                if answer := self._gate.ask(call.replace(internal=internal), comes_by=comes_by):
                    _remove(message, call.id, answer)

    def _note_ending(self, call: SeenCall, event: ModelEvent, choice: Any) -> None:
        message = choice.message
        about = {**(choice.generation_info or {}), **message.response_metadata}
        endings = {as_text(about[key]).lower() for key in _ENDING_KEYS if key in about} - {"in_progress"}
        if endings or about.get("model_provider") not in GIVE_FINISH_REASONS:
            at_limit = not endings.isdisjoint(_AT_LIMIT)
            self._gate.end_model_call(
                call, event, text_of(message.content), langchain_calls([message]), at_limit=at_limit
            )


def _remove(message: Any, call_id: str, answer: str) -> None:
    """Providers keep a call in several places."""

    def others(calls: Any) -> list[Any]:
        return [one for one in calls if call_id not in (as_mapping(one).get("id"), as_mapping(one).get("call_id"))]

    message.tool_calls = others(message.tool_calls)
    message.invalid_tool_calls = others(message.invalid_tool_calls)
    if raw := others(message.additional_kwargs.pop("tool_calls", None) or ()):
        message.additional_kwargs["tool_calls"] = raw
    if isinstance(message.content, list):
        message.content = others(message.content)
    if not (message.tool_calls or message.content):
        message.content = answer
