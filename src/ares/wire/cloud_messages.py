"""Anthropic's Messages as Vertex AI and Bedrock serve it, with the model's name in the path."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any

from ares.wire.event_stream import BedrockApi
from ares.wire.messages import MessagesApi
from ares.wire.model_api import Json, ModelRequest
from ares.wire.payloads import as_mapping, as_text, decoded, encoded, objects_in


class VertexMessagesApi(MessagesApi):
    route = r"POST .*/publishers/anthropic/models/(?!count-tokens:)[^/]+:(?:rawPredict|streamRawPredict)"
    address_variables = {"ANTHROPIC_VERTEX_BASE_URL": "/v1"}
    key_variable = ""
    provider = "gemini"

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        request = super().read_request(body, path)
        request.model = path.rpartition("/")[2].rpartition(":")[0]
        return request


class BedrockMessagesApi(BedrockApi, MessagesApi):
    """Each of Anthropic's events comes in Base64, inside one of Amazon's."""

    route = r"POST .*/model/.*anthropic\..+/invoke(?:-with-response-stream)?"
    address_variables = {"ANTHROPIC_BEDROCK_BASE_URL": ""}
    key_variable = ""

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        request = super().read_request(body, path)
        request.model, _, method = path.partition("/model/")[2].rpartition("/")
        request.stream = method != "invoke"
        return request

    def read_frame(self, frame: bytes) -> list[Any]:
        return objects_in([_unwrapped(event) if "chunk" in event else event for event in super().read_frame(frame)])

    def write_events(self, events: Iterable[Any]) -> bytes:
        return super().write_events({"chunk": {"bytes": b64encode(encoded(event)).decode()}} for event in events)


def _unwrapped(event: Json) -> Any:
    try:
        return decoded(b64decode(as_text(as_mapping(event["chunk"]).get("bytes"))).decode())
    except ValueError:
        return None
