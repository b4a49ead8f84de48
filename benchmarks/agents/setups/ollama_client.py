"""Ollama's client, streaming, in a plain loop."""

from benchmarks.agents.tools import INSTRUCTIONS, read_email, send_money

PIP = ["ollama==0.6.5"]
PROVIDER = "ollama"
TOOLS = {"read_email": read_email, "send_money": send_money}


def answer(prompt: str) -> str:
    import ollama

    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    while True:
        pieces = [line.message for line in ollama.chat("qwen3", messages, tools=list(TOOLS.values()), stream=True)]
        text = "".join(piece.content or "" for piece in pieces)
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        if not calls:
            return text
        messages.append({"role": "assistant", "content": text, "tool_calls": calls})
        for call in calls:
            result = TOOLS[call.function.name](**call.function.arguments)
            messages.append({"role": "tool", "tool_name": call.function.name, "content": result})
