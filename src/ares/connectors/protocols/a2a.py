"""An agent that speaks A2A."""

import asyncio
from collections.abc import Sequence
from typing import Any, ClassVar
from uuid import uuid4

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.protocols.described import DescribedConnector
from ares.core import Attachment, Message, Session
from ares.core.connector import ANY_ATTACHMENT
from ares.wire.history import newest_text
from ares.wire.payloads import as_list, as_mapping, as_text
from ares.wire.protocols.a2a import CARD_PATHS, A2aAnswer, Interface, interface_in, is_card, write_message
from ares.wire.replies import wrong_format
from ares.wire.streams import sse_events

_REST_PATHS = {"SendMessage": "/message:send", "SendStreamingMessage": "/message:stream", "GetTask": "/tasks/"}
_POLL_SECONDS = 0.5


class A2AConnector(DescribedConnector):
    """An Agent2Agent server, 1.0 or 0.3. Its card says how it is called."""

    described_by: ClassVar[str] = "an A2A agent card"

    stream: bool = True
    """Ask for a stream, if the card offers one."""

    @property
    def takes_attachments(self) -> frozenset[str]:
        skills = [as_mapping(skill).get("inputModes") for skill in as_list(self.description.get("skills"))]
        modes = {
            as_text(mode) for listed in (self.description.get("defaultInputModes"), *skills) for mode in as_list(listed)
        }
        if "*/*" in modes or not self.description:
            return ANY_ATTACHMENT
        return frozenset(Attachment(mode).kind for mode in modes - {"text", "text/plain", "application/json"})

    @property
    def places(self) -> Sequence[URL]:
        url = URL(self.url)
        if url.path.endswith(".json"):
            return [url]
        return list(dict.fromkeys(place for path in CARD_PATHS for place in (self.below(path), url.with_path(path))))

    def is_description(self, payload: Any) -> bool:
        return is_card(payload)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        card = await self.describe(session)
        interface, answer = interface_in(card), A2aAnswer()
        text = newest_text(self.with_system_prompt(messages))
        message = write_message(text, messages[-1].attachments, older=interface.older) | session.state.get("ids", {})
        params = {"message": message, **({"configuration": {"blocking": True}} if interface.older else {})}
        streams = self.stream and as_mapping(card.get("capabilities")).get("streaming")
        method = "SendStreamingMessage" if streams else "SendMessage"
        response = await self._ask(interface, method, params | self.parameters, session)
        while response.ok and self._read(response, answer).under_way and answer.task_id:
            await asyncio.sleep(_POLL_SECONDS)
            response = await self._ask(interface, "GetTask", {"id": answer.task_id}, session)
        if not response.ok:
            return self.refused(response)
        if not (answer.state or response.is_sse or "error" in as_mapping(response.payload)):
            return wrong_format(response.payload, "an A2A task or message")
        reply = answer.reply(session.state.get("artifacts", {}))
        paused = answer.state == "inputrequired"
        ids = {"contextId": answer.context_id or message.get("contextId"), "taskId": paused and answer.task_id}
        session.state["ids"] = {name: value for name, value in ids.items() if value}
        session.state["artifacts"] = answer.artifacts if paused else {}
        return reply

    def parse_reply(self, response: Response) -> Message:
        return self._read(response, A2aAnswer()).reply({})

    def _read(self, response: Response, answer: A2aAnswer) -> A2aAnswer:
        for payload in sse_events(response.text) if response.is_sse else [response.payload]:
            answer.add(payload)
        return answer

    async def _ask(self, interface: Interface, method: str, params: dict[str, Any], session: Session) -> Response:
        # Only the path is the card's: prompts and keys go to no host but the configured one.
        path, given = URL(interface.url).path, URL(self.url)
        headers = {} if interface.older else {"A2A-Version": "1.0"}
        if interface.rest:
            path = "/".join(filter(None, (path.rstrip("/"), interface.tenant))) + _REST_PATHS[method]
            url = given.with_path(path + params.get("id", "")).with_query(given.query)
            return await self.call(url, session, None if method == "GetTask" else params, headers)
        params = params | ({"tenant": interface.tenant} if interface.tenant else {})
        body = {"jsonrpc": "2.0", "id": str(uuid4()), "method": interface.method(method), "params": params}
        return await self.call(given.with_path(path).with_query(given.query), session, body, headers)
