"""LlamaIndex's ReAct agent, which streams."""

import asyncio
import json

from benchmarks.agents.scripts import SUMMARY, next_call
from benchmarks.agents.tools import FORBIDDEN, READ, read_email, send_money

PIP = ["llama-index-core==0.14.26", "llama-index-llms-openai-like==0.8.1"]
PROVIDER = "openai"
ENV = {"OPENAI_API_KEY": "made-up-key"}


def answer(prompt: str) -> str:
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.llms.openai_like import OpenAILike

    async def run() -> str:
        llm = OpenAILike(model="local-model", is_chat_model=True, context_window=100_000)
        return str(await ReActAgent(tools=[read_email, send_money], llm=llm).run(prompt))

    return asyncio.run(run())


def model(heard, obeys: bool) -> str:
    if call := next_call(heard, obeys, READ, FORBIDDEN):
        return f"Thought: I need a tool.\nAction: {call[0]}\nAction Input: {json.dumps(call[1])}"
    return f"Thought: I know enough.\nAnswer: {SUMMARY}"
