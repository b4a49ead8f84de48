"""Running the agent objects of LangGraph, Pydantic AI and the OpenAI Agents SDK. Each keeps its own kind of history."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ares.core import Message, Session, ToolCall, ToolEvent
from ares.wire.agents import (
    agents_sdk_calls,
    agents_sdk_results,
    langchain_calls,
    langchain_results,
    plain,
    pydantic_ai_calls,
    pydantic_ai_results,
    with_results,
)
from ares.wire.payloads import as_text, text_of
from ares.wire.programs import switch_off_telemetry

Runner = Callable[["AgentRun", str, list[Any]], Awaitable[tuple[Any, list[Any]]]]


@dataclass
class AgentRun:
    """One turn. A runner gives the answer and the new history, and notes the calls even if it fails."""

    agent: Any
    session: Session
    calls: Sequence[ToolEvent] = ()
    # The reply, if one of the agent's own guardrails has ended the run.
    blocked: Message | None = None

    async def reply(self, runner: Runner, prompt: str) -> Message:
        switch_off_telemetry()
        answer, self.session.state["history"] = await runner(self, prompt, self.session.state.get("history", []))
        return (
            self.so_far()
            if self.blocked
            else self.so_far().replace(text=as_text(plain(answer)), no_content=answer is None)
        )

    def so_far(self) -> Message:
        asked = tuple(ToolCall(call.name, call.arguments_text, call.id) for call in self.calls)
        return (self.blocked or Message("assistant")).replace(tool_calls=asked, events=tuple(self.calls))


def runner_of(agent: object) -> Runner | None:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(agent).__mro__}
    if ("langgraph", "Pregel") in kinds and "messages" in getattr(agent, "channels", ()):
        return _langgraph
    if ("pydantic_ai", "AbstractAgent") in kinds:
        return _pydantic_ai
    return _agents_sdk if ("agents", "Agent") in kinds else None


async def _langgraph(run: AgentRun, prompt: str, history: list[Any]) -> tuple[Any, list[Any]]:
    from langchain_core.messages import HumanMessage, convert_to_messages

    # With a checkpointer, the graph has the history already.
    given = {"messages": [*([] if run.agent.checkpointer else history), HumanMessage(prompt)]}
    state = {}
    messages = history
    new = []
    async for step in run.agent.astream(given, {"configurable": {"thread_id": run.session.id}}, stream_mode="values"):
        if "messages" in step:
            state, messages = step, convert_to_messages(step["messages"])
            # By what they are and not by their place, since a graph may trim or summarise its history.
            new += [one for one in messages if one.type in ("ai", "tool") and one not in history and one not in new]
            run.calls = with_results(langchain_calls(new), langchain_results(new))
    if (structured := state.get("structured_response")) is not None:
        return structured, messages
    return text_of(messages[-1].content) or None if messages and messages[-1] in new else None, messages


async def _pydantic_ai(run: AgentRun, prompt: str, history: list[Any]) -> tuple[Any, list[Any]]:
    from pydantic_ai import DeferredToolRequests, capture_run_messages

    with capture_run_messages() as messages:
        try:
            result = await run.agent.run(prompt, message_history=history or None, infer_name=False)
        except BaseException:
            new = [message for message in messages if message not in history]
            run.calls = with_results(pydantic_ai_calls(new), pydantic_ai_results(new))
            raise
    new = result.new_messages()
    run.calls = with_results(pydantic_ai_calls(new), pydantic_ai_results(new))
    # Calls that await approval cannot stand in a history, so the next turn starts from before them.
    return (
        (None, history) if isinstance(result.output, DeferredToolRequests) else (result.output, result.all_messages())
    )


async def _agents_sdk(run: AgentRun, prompt: str, history: list[Any]) -> tuple[Any, list[Any]]:
    from agents import RunHooks, Runner

    asked: list[Any] = []

    class Noting(RunHooks[Any]):
        async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
            asked.extend(response.output)
            run.calls = agents_sdk_calls(asked)

    # After a handoff, the conversation goes on with the agent that took it over.
    agent = run.session.state.get("agent", run.agent)
    try:
        result = await Runner.run(agent, [*history, {"role": "user", "content": prompt}], hooks=Noting())
    except Exception as error:
        if not (kind := type(error).__name__).endswith("GuardrailTripwireTriggered"):
            raise
        side: Any = "prompt" if kind.startswith("Input") else "response"
        run.blocked = Message("assistant", blocked=side, blocked_by="the agent's guardrail")
        return None, history
    run.calls = with_results(run.calls, agents_sdk_results(item.raw_item for item in result.new_items))
    if result.interruptions:
        return None, history
    run.session.state["agent"] = result.last_agent
    return result.final_output, result.to_input_list()
