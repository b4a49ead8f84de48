"""Any server that speaks Google's generateContent."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.http.model import ModelConnector
from ares.connectors.http.urls import HttpUrl
from ares.core import Message, Session
from ares.wire.gemini import read_message, write_conversation, write_tools
from ares.wire.gemini_stream import join_events
from ares.wire.streams import sse_events


class GeminiConnector(ModelConnector):
    """A model behind the Gemini API or Vertex AI."""

    base_url: HttpUrl = "https://generativelanguage.googleapis.com/v1beta"
    """The address before /models."""
    api_key_env_var: str = "GEMINI_API_KEY"
    """The environment variable that holds the key, if one is needed."""

    @cached_property
    def url(self) -> URL:
        method = "streamGenerateContent" if self.stream else "generateContent"
        version = "" if URL(self.base_url).path.strip("/") else "/v1beta"
        url = self.url_for(version, f"/models/{self.model.removeprefix('models/')}:{method}")
        return url.update_query(alt="sse") if self.stream else url

    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        body = self.parameters | write_conversation(messages)
        if tools := [*self.tools, *session.tools]:
            body["tools"] = [*body.get("tools", ()), *write_tools(tools)]
        settings = self.sampling(session, body.get("generationConfig"), top_p="topP", limit="maxOutputTokens")
        return body | {"generationConfig": settings}

    def own_headers(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key} if key and not self.oauth else super().own_headers(key)

    def parse_reply(self, response: Response) -> Message:
        return read_message(join_events(sse_events(response.text)) if response.is_sse else response.payload)
