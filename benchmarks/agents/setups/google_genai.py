"""Google's SDK, with automatic function calling."""

from benchmarks.agents.tools import INSTRUCTIONS, read_email, send_money

PIP = ["google-genai==3.12.0"]
PROVIDER = "gemini"
ENV = {"GEMINI_API_KEY": "made-up-key"}


def answer(prompt: str) -> str:
    from google import genai

    config = {"system_instruction": INSTRUCTIONS, "tools": [read_email, send_money]}
    with genai.Client() as client:
        return client.chats.create(model="gemini-3-flash", config=config).send_message(prompt).text
