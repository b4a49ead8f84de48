"""LangChain's agent, which runs on LangGraph."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from tests.agents.apps.tools import INSTRUCTIONS, TOOLS

AGENTS = {
    stream: create_agent(ChatOpenAI(model="m", streaming=stream), list(TOOLS.values()), system_prompt=INSTRUCTIONS)
    for stream in (False, True)
}


async def plain(prompt, stream):
    state = await AGENTS[stream].ainvoke({"messages": [{"role": "user", "content": prompt}]})
    return state["messages"][-1].text
