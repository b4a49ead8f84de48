"""The settings and the exchange that all HTTP connectors share."""

import logging
import re
import ssl
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field, field_validator

from ares.connectors.http.caches import SKIP_CACHE, CacheWatch
from ares.connectors.http.messages import Request, Response
from ares.connectors.http.oauth import OAuth, Tokens
from ares.connectors.http.transport import Transport
from ares.connectors.http.urls import HttpUrl
from ares.core import AresError, Connector, InputError, Message, RunStopped, Session, Throttled, TransientError
from ares.core.component import OtherKeys
from ares.files import InputPath
from ares.masking.keys import key_from, protect, protect_within
from ares.wire.chat import read_completion, read_stream
from ares.wire.failures import failure
from ares.wire.otlp import traceparent
from ares.wire.payloads import as_text, trace
from ares.wire.replies import keeping
from ares.wire.streams import sse_events

logger = logging.getLogger(__name__)
_MOST_RENEWALS = 8


class HttpConnector(Connector):
    _other_keys: ClassVar[OtherKeys] = {"headers": "header"}

    api_key: str | None = Field(None, repr=False)
    """The key. Write it as ${NAME}, or use api_key_env_var."""
    api_key_env_var: str = "REST_API_KEY"
    """The environment variable that holds the key."""
    header: dict[str, str] = Field({}, repr=False)
    """Headers for every request."""
    oauth: OAuth | None = Field(None, repr=False)
    """Client credentials, whose token takes the key's place and is renewed as needed."""
    proxy: HttpUrl | None = None
    """A proxy's URL. By default HTTP_PROXY or HTTPS_PROXY; "" for none. NO_PROXY is honoured."""
    ca_cert: InputPath | None = None
    """A PEM file of private certificate authorities, trusted beside the system's."""
    client_cert: InputPath | None = None
    """A PEM certificate to show to the server."""
    client_key: InputPath | None = None
    """Its private key, if that is in a file of its own."""
    verify: bool = True
    """Whether to check the server's certificate."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        settings = super().respell(settings)
        if isinstance(settings.get("header"), dict):
            settings["header"] = {name: as_text(value) for name, value in settings["header"].items()}
        protect_within({key: value for key, value in settings.items() if key != "client_key"})
        return cls.without_blanks(settings)

    @field_validator("api_key_env_var")
    @classmethod
    def _is_a_name(cls, variable: str) -> str:
        if not re.fullmatch(r"\w*", variable):
            raise ValueError("this must be the name of an environment variable. The key itself goes in api_key")
        return variable

    @field_validator("api_key")
    @classmethod
    def _is_filled(cls, key: str | None) -> str | None:
        if key and re.fullmatch(r"\$[A-Z_][A-Z0-9_]*|\$\{.*\}", key):
            raise ValueError("write a variable as ${NAME}, with the braces and nothing else")
        return key

    def check(self) -> None:
        _ = self.key, self.transport

    async def close(self) -> None:
        if "transport" in self.__dict__:
            await self.transport.close()

    @cached_property
    def key(self) -> str:
        return key_from(self.api_key_env_var) if self.api_key is None else protect(self.api_key.strip())

    @cached_property
    def transport(self) -> Transport:
        return Transport(self._tls(), self.proxy, self.timeout, self.max_reply_bytes)

    @cached_property
    def _cache(self) -> CacheWatch:
        return CacheWatch()

    @cached_property
    def tokens(self) -> Tokens | None:
        return Tokens(self.transport, self.oauth.request(), self.timeout) if self.oauth else None

    async def exchange(self, build: Callable[[str], Awaitable[Request]], session: Session) -> Response:
        """Send the request that `build` makes from the key or token. An expired token is renewed on the way."""
        if self.tokens is None:
            return await self._fetch(await build(self.key), session)
        refused = ""
        for _ in range(_MOST_RENEWALS):
            token, new = await self.tokens.get(refused)
            response = await self._fetch(await build(token), session)
            if response.status != 401 or (refused and new and not self.transport.answered):
                return response
            refused = token
            await session.resending()
        raise TransientError("the endpoint refused one new token after another (HTTP 401).")

    def refused(self, response: Response) -> Message:
        """The record of a provider's block. Any other failed response raises."""
        problem = response.problem
        if response.status not in (401, 429) and (block := problem.block):
            return block
        error = failure(response.status, problem, response.headers, trusted=self.transport.answered)
        if self.transport.proxy_for(response.url):
            error.args = (f"{error} (sent to {self.transport.route(response.url)})",)
        raise error if isinstance(error, RunStopped | Throttled) else keeping(error, self._salvage(response))

    def parse_reply(self, response: Response) -> Message:
        return read_stream(sse_events(response.text)) if response.is_sse else read_completion(response.payload)

    def _salvage(self, response: Response) -> Message | None:
        """What a failed response holds of a reply."""
        try:
            return self.parse_reply(response)
        except AresError as error:
            return getattr(error, "partial", None)

    async def _fetch(self, request: Request, session: Session) -> Response:
        if parent := traceparent.get():
            request = request.replace(headers={**request.headers, "traceparent": parent})
        if self._cache.has_hit:
            request = request.replace(headers={**SKIP_CACHE, **request.headers})
        trace(session, "Request", request)
        response = await self.transport.fetch(request, session.state)
        trace(session, "Raw reply", response)
        if response.given_up:
            raise keeping(response.given_up, self._salvage(response))
        self.transport.answered |= response.ok
        session.was_cached = self._cache.is_hit(request, response)
        return response

    def _tls(self) -> ssl.SSLContext | bool:
        if not self.verify:
            logger.warning("Certificate checks are off for %s: anyone on the path can read its key.", self.name or "it")
        if not (self.ca_cert or self.client_cert):
            return self.verify
        context = ssl.create_default_context()
        if not self.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            if self.ca_cert:
                context.load_verify_locations(self.ca_cert)
            if self.client_cert:
                context.load_cert_chain(self.client_cert, self.client_key, password="")
        except OSError as error:
            fix = "They must be PEM files, and the key must have no password."
            raise InputError(f"ca_cert, client_cert or client_key cannot be loaded ({error}). {fix}") from None
        return context
