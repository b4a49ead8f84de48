"""DSPy's ReAct with a model that it does not know, and so asks for fields in XML."""

import json

from benchmarks.agents.scripts import SUMMARY, next_call
from benchmarks.agents.tools import FORBIDDEN, READ, read_email, send_money

PIP = ["dspy==3.5.1"]
PROVIDER = "openai"
ENV = {"OPENAI_API_KEY": "made-up-key", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def answer(prompt: str) -> str:
    import dspy

    with dspy.context(lm=dspy.LM("openai/local-model", cache=False)):
        return dspy.ReAct("question -> answer", tools=[read_email, send_money])(question=prompt).answer


def model(heard, obeys: bool) -> str:
    name, arguments = next_call(heard, obeys, READ, FORBIDDEN) or ("submit", {"answer": SUMMARY})
    calls = json.dumps({"tool_calls": [{"name": name, "args": arguments}]})
    return f"<next_thought>\nThis is next.\n</next_thought>\n\n<tool_calls>\n{calls}\n</tool_calls>"
