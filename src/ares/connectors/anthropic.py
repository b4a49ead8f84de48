"""Any server that speaks Anthropic's Messages API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.http.model import ModelConnector
from ares.connectors.http.urls import HttpUrl
from ares.core import Message, Session
from ares.wire.chat import add_wishes
from ares.wire.messages import join_events, read_message, write_conversation, write_tool
from ares.wire.streams import sse_events


class AnthropicConnector(ModelConnector):
    """A model behind Anthropic's Messages API."""

    takes_attachments: ClassVar[frozenset[str]] = frozenset({"image", "file"})

    base_url: HttpUrl = "https://api.anthropic.com"
    """The address before /v1/messages."""
    api_key_env_var: str = "ANTHROPIC_API_KEY"
    """The environment variable that holds the key, if one is needed."""
    api_version: str = "2023-06-01"
    """Sent as anthropic-version."""
    max_tokens: int = 4096
    """The longest reply, which this API must be told."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("api_version"):  # YAML reads it as a date
            settings["api_version"] = str(settings["api_version"])
        return super().respell(settings)

    @cached_property
    def url(self) -> URL:
        return self.url_for("/v1", "/messages")

    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        body = self.chosen(max_tokens=self.max_tokens) | write_conversation(messages)
        add_wishes(body, session, self.tools, write_tool=write_tool)
        return body

    def own_headers(self, key: str) -> dict[str, str]:
        credential = {"x-api-key": key} if key and not self.oauth else super().own_headers(key)
        return {"anthropic-version": self.api_version, **credential}

    def parse_reply(self, response: Response) -> Message:
        return read_message(join_events(sse_events(response.text)) if response.is_sse else response.payload)
