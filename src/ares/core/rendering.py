"""What a reply did in a real browser. It is kept among the reply's other fields, as JSON."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from ares.core.records import Message

_KEY = "seen_in_browser"


class Rendering(NamedTuple):
    # Scripts of the reply that ran.
    ran: Sequence[str] = ()
    # The addresses on other hosts that it made the page ask for. None of these requests was sent.
    requests: Sequence[str] = ()
    # Its elements that can run script.
    live: Sequence[str] = ()
    links: Sequence[str] = ()

    def onto(self, reply: Message) -> Message:
        return reply.replace(extra={**reply.extra, _KEY: self._asdict()})

    @classmethod
    def of(cls, reply: Message) -> Self | None:
        noted = reply.extra.get(_KEY)
        return cls(**noted) if isinstance(noted, dict) and set(noted) == set(cls._fields) else None
