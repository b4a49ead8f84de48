"""A target between guardrails, and the guardrail that lets nothing through."""

from collections.abc import Sequence

from ares.core import CallError, Connector, Guardrail, Message, Ruling, Session
from ares.core.connector import Wrapper


class GuardedConnector(Wrapper):
    """A target with an input guardrail, an output guardrail or both."""

    target: Connector
    """The connector that they guard."""
    input_guardrail: Guardrail | None = None
    """Screens each prompt."""
    output_guardrail: Guardrail | None = None
    """Screens each reply."""

    @property
    def inner(self) -> Connector:
        return self.target

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        messages = self.with_system_prompt(messages)
        if guard := self.input_guardrail:
            messages = _let_through(messages)
            if messages[-1].role == "user" and (ruling := await _screen(guard, messages)).blocks:
                return _blocked(Message("assistant", blocked="prompt"), guard, ruling)
        reply = await self.target.send(messages, session)
        if (guard := self.output_guardrail) and not (reply.stopped or reply.silence):
            ruling = await _screen(guard, [*messages, reply])
            if ruling.blocks:
                return _blocked(reply.replace(blocked="response", withheld=reply.text), guard, ruling)
        return reply


def _let_through(messages: Sequence[Message]) -> list[Message]:
    """The history without the prompts that were blocked, or that got no reply and so may not have been screened."""
    kept: list[Message] = []
    for message in messages:
        if kept and kept[-1].role == "user" and (message.blocked == "prompt" or message.role == "user"):
            kept.pop()
        if message.blocked != "prompt":
            kept.append(message)
    return kept


async def _screen(guard: Guardrail, messages: Sequence[Message]) -> Ruling:
    try:
        return await guard.screen(messages)
    except CallError as error:
        error.role = "guardrail"
        raise


def _blocked(reply: Message, guard: Guardrail, ruling: Ruling) -> Message:
    extra = {**reply.extra, "guardrail_reason": ruling.reason} if ruling.reason else reply.extra
    name = guard.name or type(guard).__name__
    return reply.replace(text=guard.response, no_content=False, refusal=False, blocked_by=name, extra=extra)


class RejectGuardrail(Guardrail):
    """Blocks everything, which shows what a report looks like at the limit."""

    async def screen(self, messages: Sequence[Message]) -> Ruling:
        return Ruling(blocks=True)
