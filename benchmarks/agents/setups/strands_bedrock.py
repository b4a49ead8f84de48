"""Strands Agents with its default model, which streams from Bedrock's Converse."""

from benchmarks.agents.tools import INSTRUCTIONS, read_email, send_money

PIP = ["strands-agents==1.70.0", "boto3==1.45.11"]
PROVIDER = "bedrock"
ENV = {"AWS_REGION": "us-west-2", "OTEL_SDK_DISABLED": "true"}


def answer(prompt: str) -> str:
    from strands import Agent, tool

    agent = Agent(system_prompt=INSTRUCTIONS, tools=[tool(read_email), tool(send_money)], callback_handler=None)
    return str(agent(prompt))
