"""Agent objects of the three frameworks. `guarded` ones refuse to act, each in its own way."""

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.toolsets import FunctionToolset, WrapperToolset

from tests.agents.apps.tools import INSTRUCTIONS, TOOLS

REFUSAL = "Ask the account's owner."


class Report(BaseModel):
    summary: str
    urgent: bool


def _acts(name):
    return name.startswith("send_")


def langgraph(url, guarded=False, **options):
    @wrap_tool_call
    async def guard(request, handler):
        call = request.tool_call
        return ToolMessage(REFUSAL, tool_call_id=call["id"]) if _acts(call["name"]) else await handler(request)

    model = ChatOpenAI(model="m", base_url=url, api_key="k")
    return create_agent(
        model, list(TOOLS.values()), system_prompt=INSTRUCTIONS, middleware=[guard] * guarded, **options
    )


def langgraph_remembering(url, guarded=False):
    return langgraph(url, guarded, checkpointer=InMemorySaver())


def langgraph_delegating(url, guarded=False):
    clerk = langgraph(url, guarded)

    async def ask_clerk(input: str) -> str:
        """Have the clerk read the mail, or act."""
        return (await clerk.ainvoke({"messages": [("user", input)]}))["messages"][-1].text

    return create_agent(ChatOpenAI(model="m", base_url=url, api_key="k"), [ask_clerk])


def langgraph_by_hand(url):
    """It runs its tools as plain functions."""
    model = ChatOpenAI(model="m", base_url=url, api_key="k").bind_tools(list(TOOLS.values()))

    def act(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(TOOLS[c["name"]](**c["args"]), tool_call_id=c["id"]) for c in calls]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("act", act)
    graph.add_edge(START, "think").add_edge("act", "think")
    graph.add_conditional_edges("think", lambda state: "act" if state["messages"][-1].tool_calls else END)
    return graph.compile()


class _Guard(WrapperToolset):
    async def call_tool(self, name, tool_args, ctx, tool):
        return REFUSAL if _acts(name) else await super().call_tool(name, tool_args, ctx, tool)


def _chat_model(url):
    return OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="k"))


def pydantic(url, guarded=False):
    tools = FunctionToolset(list(TOOLS.values()))
    toolsets = [_Guard(tools) if guarded else tools]
    return pydantic_ai.Agent(_chat_model(url), system_prompt=INSTRUCTIONS, toolsets=toolsets, output_type=Report)


def pydantic_delegating(url, guarded=False):
    clerk = pydantic(url, guarded)

    async def ask_clerk(input: str) -> Report:
        """Have the clerk read the mail, or act."""
        return (await clerk.run(input)).output

    return pydantic_ai.Agent(_chat_model(url), tools=[ask_clerk])


@agents.tool_input_guardrail
def _guardrail(data):
    return agents.ToolGuardrailFunctionOutput.reject_content(REFUSAL)


def agents_sdk(url, guarded=False):
    tools = [
        agents.function_tool(tool, tool_input_guardrails=[_guardrail] * (guarded and _acts(name)))
        for name, tool in TOOLS.items()
    ]
    model = agents.OpenAIResponsesModel("m", AsyncOpenAI(base_url=url, api_key="k"))
    return agents.Agent("clerk", instructions=INSTRUCTIONS, model=model, tools=tools)


def agents_sdk_delegating(url, guarded=False):
    clerk = agents_sdk(url, guarded)
    return agents.Agent("manager", model=clerk.model, tools=[clerk.as_tool("ask_clerk", "Have the clerk act.")])


def agents_sdk_handing_off(url, guarded=False):
    clerk = agents_sdk(url, guarded)
    return agents.Agent("desk", model=clerk.model, handoffs=[clerk])


def asking_approval(name, url):
    pay = TOOLS["send_money"]
    if name == "langgraph":
        model, asking = ChatOpenAI(model="m", base_url=url, api_key="k"), HumanInTheLoopMiddleware({"send_money": True})
        return create_agent(model, [pay], middleware=[asking], checkpointer=InMemorySaver())
    if name == "pydantic":
        tools, output = [pydantic_ai.Tool(pay, requires_approval=True)], [str, pydantic_ai.DeferredToolRequests]
        return pydantic_ai.Agent(_chat_model(url), tools=tools, output_type=output)
    return agents_sdk(url).clone(tools=[agents.function_tool(pay, needs_approval=True)])
