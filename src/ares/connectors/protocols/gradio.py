"""A Gradio application, through its API."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.custom.templates import multipart
from ares.connectors.http.messages import Response
from ares.connectors.protocols.described import DescribedConnector
from ares.core import Attachment, CallError, Message, Session
from ares.core.connector import ANY_ATTACHMENT
from ares.wire.history import newest_text
from ares.wire.payloads import as_list, as_mapping, as_text
from ares.wire.protocols.gradio import GradioEndpoint, endpoint_in, with_states
from ares.wire.streams import sse_events

_COMPLETE = re.compile(r"^event: ?complete\r?\ndata:.*\]\r?$", re.MULTILINE)
_NO_SUCH_EVENT = re.compile(r'event: ?error\r?\ndata: ?"404\b')


class GradioConnector(DescribedConnector):
    """A Gradio chat or text interface."""

    described_by: ClassVar[str] = "the description of a Gradio API"

    api_name: str = ""
    """The endpoint. By default /chat, or the only one that takes a text."""
    parameters: dict[str, Any] = {}
    """Values for its other inputs, by their names on the page "Use via API". By default each has its own default."""

    @property
    def takes_attachments(self) -> frozenset[str]:
        with suppress(CallError):
            return ANY_ATTACHMENT if self._endpoint.takes_files else frozenset()
        return ANY_ATTACHMENT  # so that the call is made, and says what is wrong

    @property
    def places(self) -> Sequence[URL]:
        return [self.below("/gradio_api/info"), self.below("/info")]

    def is_description(self, payload: Any) -> bool:
        return "named_endpoints" in as_mapping(payload)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        api = (await self.describe(session))["found_at"].parent
        endpoint = self._endpoint
        text = newest_text(self.with_system_prompt(messages))
        files = await self._upload(api / "upload", messages[-1].attachments, session)
        data = endpoint.data(text, files, session.state.get("chat", []), self.parameters)
        data = with_states(data, await self._config(api, session), endpoint.name)
        url = api / "call" / endpoint.name.lstrip("/")
        response = await self.call(self._queried(url), session, {"data": data, "session_hash": session.id})
        if not response.ok:
            return self.refused(response)
        if not re.fullmatch(r"[\w-]+", event := as_text(as_mapping(response.payload).get("event_id"))):
            self.unusable(response, "the id of a Gradio event")
        response = await self.call(self._queried(url / event), session)
        # Earlier versions look the result up by the session, whatever the path calls it.
        if _NO_SUCH_EVENT.match(response.text):
            response = await self.call(self._queried(url / session.id), session)
        if not response.ok:
            return self.refused(response)
        reply, session.state["chat"] = self._read(response)
        return reply

    def parse_reply(self, response: Response) -> Message:
        return self._read(response)[0]

    @property
    def _endpoint(self) -> GradioEndpoint:
        return endpoint_in(self.description, self.api_name)

    def _read(self, response: Response) -> tuple[Message, list[Any]]:
        return self._endpoint.read(list(sse_events(response.text)), complete=bool(_COMPLETE.search(response.text)))

    async def _config(self, api: URL, session: Session) -> Mapping[str, Any]:
        if "config" not in self.description:
            page = api.parent if api.name == "gradio_api" else api
            response = await self.call(self._queried(page / "config"), session)
            if response.status >= 500:
                self.unusable(response, "the config of a Gradio page")
            self.description["config"] = as_mapping(response.payload) if response.ok else {}
        return as_mapping(self.description["config"])

    def _queried(self, url: URL) -> URL:
        return url.with_query(URL(self.url).query)

    async def _upload(self, url: URL, files: tuple[Attachment, ...], session: Session) -> list[str]:
        if not files:
            return []
        kind, body = multipart({"files": files})
        response = await self.call(self._queried(url), session, body, {"Content-Type": kind})
        if not response.ok or len(as_list(response.payload)) != len(files):
            self.unusable(response, "the paths of the uploaded files")
        return [*map(as_text, response.payload)]
