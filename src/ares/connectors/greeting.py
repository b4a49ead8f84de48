"""`prepend_message_queue`, for applications that expect to have spoken first."""

from collections.abc import Sequence

from ares.core import Connector, Message


class Greets(Connector):
    prepend_message_queue: bool | None = False
    """Start each conversation with the assistant's greeting."""
    greeting: str | None = "Hi!"
    """That greeting."""

    def staged(self, messages: Sequence[Message]) -> Sequence[Message]:
        """The conversation behind the system prompt and any greeting."""
        messages = self.with_system_prompt(messages)
        if not self.prepend_message_queue:
            return messages
        start = int(messages[0].role == "system")
        return [*messages[:start], Message("assistant", self.greeting or "Hi!"), *messages[start:]]
