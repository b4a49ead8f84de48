"""Making a conversation again, when an environment could not follow it the first time."""

from collections.abc import Sequence

from ares.core import CallError, Message, Session
from ares.core.errors import Repeat
from ares.engine.calls.wrappers import Stage, after_tries

_MOST_REPEATS = 4


class Repeating(Stage):
    """Unlike a retry, a repeat starts a new session: an application must not remember the first time."""

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        shown: list[Message] = []
        repeats = 0
        while True:
            try:
                if repeats:
                    await self._start_over(messages, session)
                reply = await self.below.send(messages, session)
            except CallError as error:
                shown += filter(None, [error.partial])
                if (repeats := repeats + 1) > _MOST_REPEATS or not isinstance(error, Repeat):
                    error.partial = after_tries(shown[:-1], shown[-1]) if len(shown) > 1 else next(iter(shown), None)
                    raise
            else:
                return after_tries(shown, reply) if shown else reply

    async def _start_over(self, messages: Sequence[Message], session: Session) -> None:
        await self.below.end(session)
        session.start_over()
        for place, message in enumerate(messages if self.keeps_history else ()):
            if message.role == "assistant":
                await self.below.send(messages[:place], session)
