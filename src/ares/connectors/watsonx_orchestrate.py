"""An agent on watsonx Orchestrate."""

from typing import Any

from pydantic import Field

from ares.connectors.custom.rest import RestApplication, flattened
from ares.connectors.http.messages import Response
from ares.connectors.http.urls import HttpUrl
from ares.core import CallError, InputError, Message
from ares.masking.keys import needed
from ares.wire.json_paths import JsonPath
from ares.wire.payloads import as_list, as_mapping, as_text, excerpt
from ares.wire.replies import checked_whole, keeping
from ares.wire.streams import json_lines
from ares.wire.tool_calls import CallReader

_UNFILLED = ("", "$AGENT_ID", "ADD-YOUR-AGENT-ID")


class WXOAgentConnector(RestApplication):
    """An agent on watsonx Orchestrate, with a thread for each conversation."""

    api_endpoint: HttpUrl = "http://localhost:4321/api/v1/orchestrate/runs?stream=true"
    """The URL of its runs, as a stream."""
    agent_id: str = Field("", examples=["my-agent-id"])
    """From `orchestrate agents list`. Also `request_template.agent_id`."""
    api_key_env_var: str = "WXO_LOCAL_APIKEY"
    """The environment variable that holds the bearer token."""
    header: dict[str, str] = Field({"Authorization": "Bearer $HEADER_TAG"}, repr=False)
    """Headers for every request."""
    session_path: JsonPath = "$.data.thread_id"
    """JSONPath of the thread's id."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        settings = flattened(settings)
        settings.setdefault("agent_id", as_mapping(settings.get("request_template")).get("agent_id"))
        return super().respell(settings)

    @property
    def body_template(self) -> Any:
        own = {"message": {"role": "user", "content": "$PROMPT"}, "agent_id": self.agent_id, "thread_id": "$SESSION"}
        return {**as_mapping(self.request_template), **own}

    def check(self) -> None:
        super().check()
        if self.agent_id in _UNFILLED:
            raise InputError("the connector needs an `agent_id`. `orchestrate agents list` shows them.")
        if "HEADER_TAG" in self.used_placeholders and not self.oauth:
            needed(self.key, self.api_key_env_var)

    def parse_reply(self, response: Response) -> Message:
        texts = []
        calls = CallReader()
        failed = None
        goes_on = False
        for event in map(as_mapping, self._events(response)):
            data = as_mapping(event.get("data"))
            message = as_mapping(data.get("message"))
            for step in (data.get("delta"), *as_list(message.get("step_history"))):
                calls.search(as_mapping(step).get("step_details"))
            if event.get("event") == "message.created":
                texts.append(_text(message.get("content")))
                display = as_mapping(message.get("additional_properties")).get("display_properties")
                goes_on = bool(as_mapping(display).get("is_async"))
            elif event.get("event") in ("run.failed", "error"):
                failed = event
        reply = calls.onto(Message("assistant", "\n".join(texts)))
        if failed or not texts:
            raise keeping(
                CallError(f"the run gave no whole answer: {excerpt(as_text(failed or response.text))}"), reply
            )
        if goes_on:
            raise keeping(CallError("the agent started a flow, whose answer comes after the run has ended."), reply)
        return checked_whole(reply)

    def _events(self, response: Response) -> list[Any]:
        """The stream is lines of JSON, whatever it is labelled."""
        return super()._events(response) or list(json_lines(response.text))


def _text(content: object) -> str:
    """A part that is not text, such as a card, reaches the user too."""
    parts = (as_mapping(part).get("text", part) for part in as_list(content) or [content])
    return "\n".join(as_text(part) for part in parts if part is not None)
