"""What the connectors for front-end protocols share."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NoReturn

from pydantic import Field
from yarl import URL

from ares.connectors.http.base import HttpConnector
from ares.connectors.http.messages import Request, Response
from ares.connectors.http.urls import HttpUrl
from ares.core import CallError, Message, Session
from ares.masking.keys import needed
from ares.wire.history import newest_text
from ares.wire.payloads import encoded
from ares.wire.replies import wrong_format


class ProtocolConnector(HttpConnector):
    folds_system_prompt: ClassVar[bool] = True

    url: HttpUrl = Field(examples=["http://127.0.0.1:8000"])
    """The application's address."""
    parameters: dict[str, Any] = {}
    """Other fields of the request's body, such as the model that the application lets its user choose."""

    @property
    def reached_at(self) -> str:
        return self.url

    def check(self) -> None:
        super().check()
        if not self.oauth and any("$HEADER_TAG" in value for value in self.header.values()):
            needed(self.key, self.api_key_env_var)

    def as_a_user(self, messages: Sequence[Message]) -> list[Message]:
        """Applications drop or refuse a system message from their front end."""
        messages = self.with_system_prompt(messages)
        first = next(place for place, message in enumerate(messages) if message.role != "system")
        return [messages[first].replace(text=newest_text(messages[: first + 1])), *messages[first + 1 :]]

    def below(self, path: str) -> URL:
        base = URL(self.url)
        return base.with_path(base.path.rstrip("/") + path).with_query(base.query)

    async def call(
        self, url: URL, session: Session, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        """A POST, or without a body a GET."""
        data = body if body is None or isinstance(body, bytes) else encoded(body)

        async def build(key: str) -> Request:
            own = {"Content-Type": "application/json"} if data else {}
            if key and (self.tokens or self.api_key or "api_key_env_var" in self.model_fields_set):
                own["Authorization"] = f"Bearer {key}"
            own |= {name.title(): value.replace("$HEADER_TAG", key) for name, value in self.header.items()}
            return Request("POST" if data else "GET", url, {**own, **(headers or {})}, data)

        return await self.exchange(build, session)

    def unusable(self, response: Response, expected: str) -> NoReturn:
        """For a step before the prompt, which no filter can block."""
        if response.ok:
            wrong_format(response.payload, expected)
        else:
            self.refused(response)
        raise CallError(f"a filter blocked the request for {expected}.")
