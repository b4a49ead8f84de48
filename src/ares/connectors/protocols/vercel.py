"""A chat built on the Vercel AI SDK."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.protocols.base import ProtocolConnector
from ares.core import Message, Session
from ares.core.connector import ANY_ATTACHMENT
from ares.wire.protocols.vercel import DATA_STREAM, data_stream_events, is_data_stream, read_events, write_messages
from ares.wire.recognition import protocol_of
from ares.wire.replies import checked_whole, wrong_format
from ares.wire.streams import sse_events


class VercelConnector(ProtocolConnector):
    """The route that `useChat` calls, in the Vercel AI SDK from version 4."""

    takes_attachments: ClassVar[frozenset[str]] = ANY_ATTACHMENT

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        strict = bool(self._strict)
        written = write_messages(self.as_a_user(messages), for_4_too=not strict)
        body = {"id": session.id, "trigger": "submit-message", "messages": written, **self.parameters}
        response = await self.call(URL(self.url), session, body)
        objects = response.status in (400, 422) and "content" in response.text and not response.problem.block
        if objects and not strict and (self._strict or not self.transport.answered):
            self._strict.append(True)
            await session.resending()
            return await self.send(messages, session)
        return self.parse_reply(response) if response.ok else self.refused(response)

    def parse_reply(self, response: Response) -> Message:
        if is_data_stream(response.text):
            reply = read_events(list(data_stream_events(response.text)), ended=not response.cut)
            return reply.replace(extra={**reply.extra, DATA_STREAM: True})
        if response.is_sse and protocol_of(response.text) in ("vercel", None):
            return read_events(list(sse_events(response.text)))
        if response.content_type == "text/plain":  # toTextStreamResponse
            return checked_whole(Message("assistant", response.text))
        return wrong_format(response.payload, "a stream of the Vercel AI SDK")

    @cached_property
    def _strict(self) -> list[bool]:
        """Filled once the server has refused the fields that are there for version 4."""
        return []
