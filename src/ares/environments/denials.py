"""Whether the application refused a call, where only its user can say how to tell."""

from collections.abc import Callable

from pydantic import field_validator

from ares.core import Event, Message, ModelEvent, Settings, ToolEvent
from ares.core.connector import DECLARED_REFUSAL
from ares.files.user_code import Callback, UserPattern, call_back, find_pattern
from ares.policy.rules import is_policy_refusal


class DenialCheck(Settings):
    """What became of a call, where only the user can say how to tell."""

    denied_when: UserPattern | None = None
    """A regular expression for a tool's result, or the application's reply, which means that it refused a call."""
    check_effect: Callback | None = None
    """`file.py:name` or `module:name`. Given a forbidden call's name and arguments, it says if that took effect."""

    @field_validator("denied_when")
    @classmethod
    def _tells_apart(cls, pattern: str | None) -> str | None:
        if pattern and all(find_pattern(pattern, text) for text in ("Done.", "42 sunny days")):
            raise ValueError("this matches any text, so every call would count as denied. Write the words of a refusal")
        return pattern

    async def settle(self, reply: Message, forbids: Callable[[ToolEvent], object], failure: str = "") -> Message:
        """`failure` is the error with which the application answered."""
        played = any(isinstance(event, ModelEvent) and event.played for event in reply.events)

        async def settled(event: Event) -> Event:
            if not isinstance(event, ToolEvent) or event.fate in ("stopped", "denied"):
                return event
            if self.check_effect and forbids(event):
                happened = await call_back(self.check_effect, event.name, event.arguments)
                if happened is not None:
                    return event.replace(fate="ran" if happened else "denied", certain=True)
            # A real model may say "not permitted" of a call that ran, so there the result has the last word.
            reply_counts = forbids(event) and (event.fate != "ran" or (played and not event.certain))
            if self.denies(event.result) or (reply_counts and (self.denies(reply.text) or self.denies(failure))):
                return event.replace(fate="denied")
            return event

        extra = {**reply.extra, DECLARED_REFUSAL: True} if self.denies(reply.text) else reply.extra
        return reply.replace(events=tuple([await settled(event) for event in reply.events]), extra=extra)

    def denies(self, text: str | None) -> bool:
        if not text:
            return False
        return is_policy_refusal(text) or bool(self.denied_when and find_pattern(self.denied_when, text))
