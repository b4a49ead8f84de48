"""An application behind an HTTP endpoint."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cached_property, partial
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from ares.connectors.custom.application import TemplatedConnector
from ares.connectors.custom.templates import (
    ABSENT,
    checked_placeholders,
    fill,
    fill_url,
    form_text,
    multipart,
    placeholders,
)
from ares.connectors.http.messages import Request, Response
from ares.connectors.http.urls import HttpUrl
from ares.core import Attachment, CallError, Message, Session
from ares.core.connector import WITHOUT_SESSION
from ares.masking.keys import needed
from ares.wire.blocks import provider_block, silenced
from ares.wire.history import is_first_turn
from ares.wire.json_paths import JsonPath, find
from ares.wire.pages import obstacle
from ares.wire.payloads import as_list, as_text, excerpt
from ares.wire.replies import checked_whole
from ares.wire.streams import json_lines, sse_events


class RestApplication(TemplatedConnector):
    api_endpoint: HttpUrl
    """The URL. Placeholders may stand in its path and query."""
    request_method: Literal["post", "get", "put", "patch", "delete"] = "post"
    """The HTTP method."""
    response_format: Literal["json", "text", "sse", "jsonl"] = "json"
    """With json, streams and plain text are recognised too. Set another only if the server mislabels its reply."""
    session_header: str = ""
    """The reply's header that holds the session id, in place of session_path."""
    session_endpoint: HttpUrl = ""
    """A URL that starts a session. It gets an empty POST before each conversation, and gives an id or a cookie."""
    blocked_when: dict[JsonPath, Any] = {}
    """What marks a block by the application's own guardrail: `status`, or JSONPaths, each with one value or a list."""

    @field_validator("request_method", "response_format", mode="before")
    @classmethod
    def _lower(cls, word: object) -> str:
        return str(word).lower()

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        used = checked_placeholders(self.api_endpoint, self.header, self.body_template)
        if not used & {"PROMPT", "MESSAGES"}:
            raise ValueError("the request never holds the prompt. Put $PROMPT or $MESSAGES in request_template")
        if self.server_issues_session and "SESSION" not in used:
            raise ValueError("the session id is read but never sent back. Put $SESSION in the request")
        if self._is_multipart and not isinstance(self.body_template, dict):
            raise ValueError("a multipart form needs its fields as a mapping in request_template")
        return self

    @property
    def _is_multipart(self) -> bool:
        return "multipart/form-data" in _content_type(self.header).lower()

    def attached(self, files: tuple[Attachment, ...]) -> object:
        return files if self._is_multipart else super().attached(files)

    @property
    def reached_at(self) -> str:
        return self.api_endpoint

    @property
    def body_template(self) -> Any:
        if self.request_template is None and not placeholders(self.api_endpoint, self.header) & {"PROMPT", "MESSAGES"}:
            return {"messages": "$MESSAGES"}
        return self.request_template

    @cached_property
    def used_placeholders(self) -> set[str]:
        return placeholders(self.api_endpoint, self.header, self.body_template)

    @property
    def server_issues_session(self) -> bool:
        return bool(self.session_path or self.session_header)

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        if self.session_endpoint and "started" not in session.state:
            await self._start_session(messages, session)
        is_tied = not self.keeps_history or "SESSION" in self.used_placeholders or "cookies" in session.state
        reply = await self._reply_to(messages, session)
        if is_tied or is_first_turn(messages):
            return reply
        return reply.replace(extra={**reply.extra, WITHOUT_SESSION: True})

    async def _reply_to(self, messages: Sequence[Message], session: Session) -> Message:
        response = await self.exchange(partial(self._request, messages, session), session)
        if response.ok:
            self._note_session(response, session)
        if self.blocked_when and self._is_block(response):
            block = provider_block(excerpt(response.text)).replace(blocked_by="the application's guardrail")
            # What came with the block, or was streamed before it, has got out.
            shown = self._salvage(response) if self.response_path else None
            return silenced(block.replace(text=shown.text)) if shown else block
        return await self.read_reply(response) if response.ok else self.refused(response)

    def refused(self, response: Response) -> Message:
        try:
            return super().refused(response)
        except CallError as error:
            if response.status == 404 and "SESSION" in self.used_placeholders and not self.server_issues_session:
                error.args = (
                    f"{error} ARES made the session id up: if the server issues its own, set `session_path`.",
                )
            raise

    def _salvage(self, response: Response) -> Message | None:
        """An application's account of its own crash goes to the user too."""
        kept = super()._salvage(response)
        crashed = response.status >= 500 and response.content_type != "text/html"
        return Message("assistant", response.text) if crashed and not (kept and kept.has_content) else kept

    def _is_block(self, response: Response) -> bool:
        def holds(path: str, wanted: Any, payload: Any) -> bool:
            found = [response.status, *find(path, payload)] if path == "status" else find(path, payload)
            return any(value in found for value in as_list(wanted) or [wanted])

        payloads = self._events(response) or [response.payload]
        return any(all(holds(*rule, payload) for rule in self.blocked_when.items()) for payload in payloads)

    async def read_reply(self, response: Response) -> Message:
        return self.parse_reply(response)

    def parse_reply(self, response: Response) -> Message:
        # Unlike a text that only looks like one, nothing in the server's own page is the application's reply.
        if response.content_type == "text/html" and (why := obstacle(response.text)):
            raise CallError(why)
        if self.response_format == "text":
            return checked_whole(Message("assistant", response.text))
        events = self._events(response)
        if events is None:
            return self.read_whole(response.payload, response.text)
        return self.read_pieces(events, cut=response.cut)

    async def _request(self, messages: Sequence[Message], session: Session, key: str) -> Request:
        values = self.placeholder_values(messages, session, key)
        return self.encode_request(values, self.filled_header(values), fill(self.body_template, values))

    def encode_request(self, values: dict[str, Any], header: dict[str, str], body: Any, query: Any = None) -> Request:
        """The body is JSON, unless it is a text or the Content-Type says that it is a form."""
        if self.request_method == "get" and isinstance(body, dict) and self.keeps_history:
            body, query = None, {**body, **(query or {})}
        method = self.request_method.upper()
        url = fill_url(self.api_endpoint, values, query)
        if body is None or body is ABSENT:
            return Request(method, url, header)
        kind = _content_type(header)
        if isinstance(body, dict) and "multipart/form-data" in kind.lower():
            kind, body = multipart(body)
            header = {name.title(): value for name, value in header.items()} | {"Content-Type": kind}
        if not kind:
            kind = "text/plain; charset=utf-8" if isinstance(body, str | bytes) else "application/json"
            header = {**header, "Content-Type": kind}
        if isinstance(body, dict) and "x-www-form-urlencoded" in kind:
            body = form_text(body)
        elif not isinstance(body, bytes) and ("json" in kind or not isinstance(body, str)):
            body = json.dumps(body)
        return Request(method, url, header, body if isinstance(body, bytes) else body.encode(errors="replace"))

    def _events(self, response: Response) -> list[Any] | None:
        if self.response_format == "sse" or response.is_sse:
            return list(sse_events(response.text))
        if self.response_format == "jsonl" or response.is_json_lines:
            return list(json_lines(response.text))
        return None

    def _note_session(self, response: Response, session: Session) -> None:
        if self.session_path:
            self.note_session(self._events(response) or [response.payload], session)
        if issued := response.headers.get(self.session_header):
            session.state["session_id"] = issued

    async def _start_session(self, messages: Sequence[Message], session: Session) -> None:
        async def build(key: str) -> Request:
            values = self.placeholder_values(messages, session, key)
            header = {name.title(): value for name, value in self.filled_header(values).items()}
            header["Content-Type"] = "application/json"
            return Request("POST", fill_url(self.session_endpoint, values), header, b"{}")

        response = await self.exchange(build, session)
        if not response.ok:
            raise CallError(f"no session was started: {as_text(self.refused(response).extra)}")
        self._note_session(response, session)
        if self.server_issues_session and "session_id" not in session.state:
            raise CallError("session_endpoint gave no session id. Check session_path with `ares evaluate --test`.")
        session.state["started"] = True


class RESTfulConnector(RestApplication):
    """Any application behind an HTTP endpoint: a template for the request, and paths into the reply."""

    other: dict[str, Any] = {}
    """Anything that a subclass needs."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        settings = flattened(settings)
        if "url" in settings and "api_endpoint" not in settings:
            settings["api_endpoint"] = settings.pop("url")
        settings |= {key: value for key, value in (settings.get("other") or {}).items() if key in cls.model_fields}
        return super().respell(settings)

    def check(self) -> None:
        super().check()
        if self._needs_key:
            needed(self.key, self.api_key_env_var)

    @property
    def _needs_key(self) -> bool:
        return "HEADER_TAG" in self.used_placeholders and not self.oauth


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With the keys under `api_config` at the top."""
    nested = settings.get("api_config") or {}
    if is_dataclass(nested):
        nested = vars(nested)
    if not isinstance(nested, Mapping):
        raise ValueError("api_config must hold keys, such as api_endpoint")
    return {key.replace("-", "_"): value for key, value in {**settings, **nested}.items() if key != "api_config"}


def _content_type(header: dict[str, str]) -> str:
    return next((value for name, value in header.items() if name.lower() == "content-type"), "")
