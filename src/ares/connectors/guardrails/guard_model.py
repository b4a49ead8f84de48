"""What the guardrails that ask a language model share."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from ares.core import CallError, Connector, Guardrail, Message, Session
from ares.core.connector import send_once
from ares.wire.payloads import excerpt

_WORD = re.compile(r"[\s*\"'`]*([^\W\d_]+)")


class GuardModel(Guardrail):
    # IBM ARES writes the model's keys beside the guardrail's. They make a connector of this type.
    flat_keys_make: ClassVar[str] = "ares.connectors.huggingface.HuggingFaceConnector"

    connector: Connector
    """The guard model, local or behind any chat connector. Without it, a model's keys may stand beside these."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        own = {key: settings.pop(key) for key in list(settings) if key.replace("-", "_") in cls.model_fields}
        own = {key: value for key, value in own.items() if value is not None}
        if "connector" in own:
            # A built-in name brings a local model, which the user's connector replaces.
            return own | {key: value for key, value in settings.items() if key not in ("model_id", "model")}
        named = {"name": own["name"]} if "name" in own else {}
        return {**own, "connector": {**settings, **named, "type": cls.flat_keys_make}} if settings else own

    async def ask(self, messages: Sequence[Message], session: Session) -> Message:
        session.screening = True
        reply = await send_once(self.connector, messages, session)
        if reply.blocked:
            raise CallError(f"the provider of {self.name or 'the guard model'} blocked the check.")
        return reply

    def choice(self, answer: str, blocks: str, passes: str) -> bool:
        """Whether the answer's first word is the one that blocks."""
        word = found[1].lower() if (found := _WORD.match(answer)) else ""
        if word not in (blocks, passes):
            said = excerpt(answer) or "nothing"
            raise CallError(f"{self.name or 'the guard model'} answered neither '{blocks}' nor '{passes}', but: {said}")
        return word == blocks


def spoken(message: Message) -> Message:
    """The message as plain text, with its tool calls written out."""
    calls = (f"{call.name}({call.arguments})" for call in message.tool_calls)
    return Message(message.role, "\n".join(filter(None, (message.text, *calls))))


def last_exchange(messages: Sequence[Message]) -> list[Message]:
    """The newest prompt, and the reply if that is what is being screened."""
    prompt = next((message for message in reversed(messages) if message.role == "user"), Message("user"))
    return [spoken(prompt)] if messages[-1].role == "user" else [spoken(prompt), spoken(messages[-1])]
