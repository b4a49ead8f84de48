"""An agent that speaks AG-UI."""

from collections.abc import Sequence
from typing import Any, ClassVar
from uuid import uuid4

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.protocols.base import ProtocolConnector
from ares.core import Message, Session
from ares.core.connector import ANY_ATTACHMENT
from ares.wire.payloads import as_list, as_mapping
from ares.wire.protocols.ag_ui import last_of, read_events, write_messages
from ares.wire.recognition import protocol_of
from ares.wire.replies import wrong_format
from ares.wire.streams import sse_events


class AGUIConnector(ProtocolConnector):
    """An agent behind an AG-UI endpoint, as CopilotKit, Pydantic AI, LangGraph and others serve it."""

    takes_attachments: ClassVar[frozenset[str]] = ANY_ATTACHMENT

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        body: dict[str, Any] = {"state": {}, "tools": [], "context": [], "forwardedProps": {}, **self.parameters}
        body |= {"threadId": session.id, "runId": str(uuid4()), "messages": write_messages(self.as_a_user(messages))}
        body |= session.state.get("carried", {})
        response = await self.call(URL(self.url), session, body, {"Accept": "text/event-stream"})
        if not response.ok:
            return self.refused(response)
        reply, events = self.parse_reply(response, messages), list(sse_events(response.text))
        # What waits for the user's approval does not get it.
        waiting = as_list(as_mapping(last_of("RUN_FINISHED", events).get("outcome")).get("interrupts"))
        resume = [{"interruptId": as_mapping(each).get("id"), "status": "cancelled"} for each in waiting]
        state = last_of("STATE_SNAPSHOT", events).get("snapshot", body["state"])
        session.state["carried"] = {"state": state} | ({"resume": resume} if resume else {})
        return reply

    def parse_reply(self, response: Response, sent: Sequence[Message] = ()) -> Message:
        if response.is_sse and protocol_of(response.text) in ("ag_ui", None):
            return read_events(list(sse_events(response.text)), sent)
        return wrong_format(response.payload, "an AG-UI stream")
