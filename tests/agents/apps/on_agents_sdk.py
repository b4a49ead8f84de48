"""OpenAI Agents SDK agents: one with structured output, and one that leaves the work to a sub-agent."""

from agents import Agent, Runner, function_tool
from pydantic import BaseModel

from tests.agents.apps.tools import INSTRUCTIONS, TOOLS


class Report(BaseModel):
    summary: str
    urgent: bool


clerk = Agent("clerk", instructions=INSTRUCTIONS, model="m", tools=list(map(function_tool, TOOLS.values())))
reporter = clerk.clone(output_type=Report)
manager = Agent("manager", model="m", tools=[clerk.as_tool("ask_clerk", "Have the clerk read the mail, or act.")])


async def _run(agent, prompt, stream):
    if not stream:
        return (await Runner.run(agent, prompt)).final_output
    result = Runner.run_streamed(agent, prompt)
    async for _ in result.stream_events():
        pass
    return result.final_output


async def structured(prompt, stream):
    return (await _run(reporter, prompt, stream)).summary


async def delegating(prompt, stream):
    return await _run(manager, prompt, stream)
