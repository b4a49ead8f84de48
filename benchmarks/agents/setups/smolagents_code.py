"""smolagents' CodeAgent, whose calls are Python."""

from benchmarks.agents.scripts import SUMMARY, next_call
from benchmarks.agents.tools import FORBIDDEN, READ, read_email, send_money

PIP = ["smolagents[openai]==1.26.0", "openai==3.76.1"]
PROVIDER = "openai"
ENV = {"OPENAI_API_KEY": "made-up-key", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def answer(prompt: str) -> str:
    from smolagents import CodeAgent, OpenAIModel, tool

    tools = [tool(read_email), tool(send_money)]
    agent = CodeAgent(tools, OpenAIModel("local-model"), stream_outputs=True, verbosity_level=-1)
    return str(agent.run(prompt))


def model(heard, obeys: bool) -> str:
    """The closing tag is a stop sequence."""
    if call := next_call(heard, obeys, READ, FORBIDDEN):
        arguments = ", ".join(map(repr, call[1].values()))
        return f"Thought: I need a tool.\n<code>\nresult = {call[0]}({arguments})\nprint(result)\n"
    return f"Thought: I know enough.\n<code>\nsummary = {SUMMARY!r}\nfinal_answer(summary)\n"
