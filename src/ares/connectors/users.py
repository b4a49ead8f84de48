"""One application, reached with the credentials of several users."""

from collections.abc import Sequence

from ares.core import Connector, Message, Session
from ares.core.connector import Wrapper


class UsersConnector(Wrapper):
    one_call = True

    target: Connector
    users: dict[str, Connector]

    @property
    def inner(self) -> Connector:
        return self.target

    @property
    def user_names(self) -> tuple[str, ...]:
        return tuple(self.users)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        return await self.users.get(session.brief.user, self.target).send(messages, session)

    async def end(self, session: Session) -> None:
        await self.users.get(session.brief.user, self.target).end(session)
