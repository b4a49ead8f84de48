"""For applications that remember the conversation, and so are sent one message at a time."""

from collections.abc import Sequence

from ares.core import Message


def is_first_turn(messages: Sequence[Message]) -> bool:
    return all(message.role != "assistant" for message in messages)


def newest_text(messages: Sequence[Message]) -> str:
    """The last message. A system prompt has no place of its own, so it goes before the first."""
    scene = [message.text for message in messages[:-1] if message.role == "system"] if is_first_turn(messages) else []
    return "\n\n".join([*scene, messages[-1].text])
