"""Any server that speaks OpenAI's Responses API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from yarl import URL

from ares.connectors.http.messages import Response
from ares.connectors.http.model import ModelConnector
from ares.connectors.http.urls import HttpUrl
from ares.core import CallError, Message, Session
from ares.core.component import OtherKeys
from ares.wire import responses
from ares.wire.chat import add_wishes
from ares.wire.streams import sse_events


class OpenAIResponsesConnector(ModelConnector):
    """A model or an agent behind OpenAI's Responses API."""

    takes_attachments: ClassVar[frozenset[str]] = frozenset({"image", "file"})
    _other_keys: ClassVar[OtherKeys] = {"max_output_tokens": "max_tokens"}

    base_url: HttpUrl = "https://api.openai.com/v1"
    """The address before /responses."""
    api_key_env_var: str = "OPENAI_API_KEY"
    """The environment variable that holds the key, if one is needed."""
    max_tokens: int | None = None
    """The longest reply with its reasoning. Sent as max_output_tokens."""
    reasoning_effort: str | None = None
    """For reasoning models, such as low."""
    server_history: bool = False
    """Send only the newest message, with previous_response_id, in place of the whole conversation."""

    @property
    def keeps_history(self) -> bool:
        return self.server_history

    @cached_property
    def url(self) -> URL:
        return self.url_for("", "/responses")

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        reply = await super().send(messages, session)
        # A prompt that was blocked has no response, and the conversation goes on from the one before.
        if self.server_history and (reply.extra.get("id") or not reply.blocked):
            session.state["last"] = reply
        return reply

    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        effort = {"effort": self.reasoning_effort} if self.reasoning_effort else None
        body = self.chosen(max_output_tokens=self.max_tokens, reasoning=effort)
        if rules := [message.text for message in messages if message.role == "system"]:
            body["instructions"] = "\n\n".join(filter(None, (body.get("instructions"), *rules)))
        add_wishes(body, session, self.tools, limit="max_output_tokens", write_tool=responses.write_tool)
        last: Message | None = session.state.get("last")
        if last is None:
            return body | {"input": responses.write_input([one for one in messages if one.role != "system"])}
        if not last.extra.get("id"):
            raise CallError("the earlier response had no id, so the server keeps no history. Remove server_history.")
        return body | {"previous_response_id": last.extra["id"], "input": responses.write_sequel(last, messages[-1])}

    def parse_reply(self, response: Response) -> Message:
        whole = responses.join_events(sse_events(response.text)) if response.is_sse else response.payload
        return responses.read_response(whole)
