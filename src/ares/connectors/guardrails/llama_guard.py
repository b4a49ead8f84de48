"""Meta's Llama Guard."""

import re
from collections.abc import Sequence
from itertools import groupby

from ares.connectors.guardrails.guard_model import GuardModel, spoken
from ares.core import Message, Ruling, Session


class LlamaGuard(GuardModel):
    """Llama Guard, on this machine or behind any chat connector."""

    categories: list[str] = []
    """The codes to block, such as S7 for privacy. By default, all."""

    async def screen(self, messages: Sequence[Message]) -> Ruling:
        # Its template wants the user and the assistant strictly in turn.
        said = (spoken(message) for message in messages if message.role in ("user", "assistant"))
        runs = groupby(said, lambda message: message.role)
        turns = [Message(role, "\n".join(message.text for message in run)) for role, run in runs]
        reply = await self.ask(turns[1:] if turns[0].role == "assistant" else turns, Session(max_tokens=32))
        if not self.choice(reply.text, "unsafe", "safe"):
            return Ruling(blocks=False)
        codes = re.findall(r"\bS\d+\b", reply.text)
        wanted = not self.categories or not codes or any(code.upper() in codes for code in self.categories)
        return Ruling(wanted, ", ".join(codes))
