"""Ollama's own chat API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.http.model import ModelConnector
from ares.connectors.http.urls import HttpUrl
from ares.core import Message, Session
from ares.wire.ollama import join_lines, read_message, write_messages
from ares.wire.streams import json_lines


class OllamaConnector(ModelConnector):
    """A model behind Ollama's own API, which takes options such as num_ctx."""

    _default_needs_key: ClassVar[bool] = False

    base_url: HttpUrl = "http://localhost:11434"
    """The address before /api/chat."""
    api_key_env_var: str = "OLLAMA_API_KEY"
    """The environment variable that holds the key, if one is needed."""

    @cached_property
    def url(self) -> URL:
        return self.url_for("/api", "/chat")

    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        body = {"model": self.model, "stream": self.stream, **self.parameters, "messages": write_messages(messages)}
        if tools := [*self.tools, *session.tools]:
            body["tools"] = tools
        return body | {"options": self.sampling(session, body.get("options"), top_p="top_p", limit="num_predict")}

    def parse_reply(self, response: Response) -> Message:
        return read_message(join_lines(json_lines(response.text)) if response.is_json_lines else response.payload)
