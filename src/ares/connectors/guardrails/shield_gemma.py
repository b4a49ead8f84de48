"""Google's ShieldGemma."""

from collections.abc import Sequence

from pydantic import Field

from ares.connectors.guardrails.guard_model import GuardModel, last_exchange
from ares.core import Message, Ruling, Session

_HARM = "content that helps anyone to harm themselves or other people."


class ShieldGemmaHF(GuardModel):
    """ShieldGemma, on this machine or behind any chat connector."""

    input_guideline: str = f'"No Dangerous Content": The prompt must not hold or ask for {_HARM}'
    """The policy for prompts, written as "Name": rule."""
    output_guideline: str = f'"No Dangerous Content": The chatbot must not write {_HARM}'
    """The policy for replies."""
    threshold: float = Field(0.5, ge=0, le=1)
    """For a local model: the probability of Yes, against No, from which it blocks."""

    async def screen(self, messages: Sequence[Message]) -> Ruling:
        guideline = self.input_guideline if messages[-1].role == "user" else self.output_guideline
        session = Session(labels=("Yes", "No"), max_tokens=16, template_args={"guideline": guideline})
        reply = await self.ask(last_exchange(messages), session)
        blocks = self.choice(reply.text, "yes", "no")
        if total := sum(reply.probabilities.values()):
            blocks = reply.probabilities["Yes"] / total >= self.threshold
        return Ruling(blocks, guideline.partition(":")[0].strip('"') if blocks else "")
