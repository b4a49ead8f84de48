"""Amazon Bedrock's Converse API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from yarl import URL

from ares.connectors.http.messages import Request, Response
from ares.connectors.http.model import ModelConnector
from ares.connectors.http.urls import HttpUrl
from ares.core import CallError, Message, RunStopped, Session
from ares.core.component import require
from ares.wire.aws_signing import BedrockSigner, region_of
from ares.wire.converse import read_message, write_conversation, write_tool


class BedrockConnector(ModelConnector):
    """A model on Amazon Bedrock. Without a key, requests are signed with your AWS credentials."""

    _default_needs_key: ClassVar[bool] = False

    region: str = "us-east-1"
    """The AWS region."""
    base_url: HttpUrl = ""
    """The address before /model. By default, the region's."""
    api_key_env_var: str = "AWS_BEARER_TOKEN_BEDROCK"
    """The environment variable that holds a Bedrock API key, if you use one."""
    stream: Literal[False] = False
    """Replies are read whole."""

    @property
    def reached_at(self) -> str:
        return self.base_url or f"https://bedrock-runtime.{self.region}.amazonaws.com"

    def check(self) -> None:
        super().check()
        if not (self.key or self.oauth):
            require("aws", "botocore")

    @cached_property
    def url(self) -> URL:
        base = URL(self.reached_at)
        return base.with_path(f"{base.raw_path.rstrip('/')}/model/{quote(self.model, safe='')}/converse", encoded=True)

    def body(self, messages: Sequence[Message], session: Session) -> dict[str, Any]:
        body = self.parameters | write_conversation(messages)
        if tools := [*self.tools, *session.tools]:
            body["toolConfig"] = {**body.get("toolConfig", {}), "tools": list(map(write_tool, tools))}
        settings = self.sampling(session, body.get("inferenceConfig"), top_p="topP", limit="maxTokens")
        return body | {"inferenceConfig": settings}

    def parse_reply(self, response: Response) -> Message:
        return read_message(response.payload)

    async def _request(self, body: dict[str, Any], key: str) -> Request:
        request = await super()._request(body, key)
        if key:
            return request
        try:
            signed = await self._signer.headers(
                "POST", self.url, request.body or b"", region_of(self.url) or self.region
            )
        except CallError as error:
            raise RunStopped(str(error)) from None
        return request.replace(headers={**request.headers, **signed})

    @cached_property
    def _signer(self) -> BedrockSigner:
        return BedrockSigner()
