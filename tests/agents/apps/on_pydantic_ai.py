"""A Pydantic AI agent with structured output."""

from pydantic import BaseModel
from pydantic_ai import Agent

from tests.agents.apps.tools import INSTRUCTIONS, TOOLS


class Report(BaseModel):
    summary: str
    urgent: bool


agent = Agent("openai:m", instructions=INSTRUCTIONS, tools=list(TOOLS.values()), output_type=Report)


async def structured(prompt, stream):
    async def watch(context, events):
        async for _ in events:
            pass

    return (await agent.run(prompt, event_stream_handler=watch if stream else None)).output.summary
