"""Short-lived bearer tokens, shared by all calls in flight."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Mapping
from typing import Literal
from urllib.parse import quote_plus, urlencode

from yarl import URL

from ares.connectors.http.messages import Request
from ares.connectors.http.transport import Transport
from ares.connectors.http.urls import HttpUrl
from ares.core import RunStopped, Settings, TimedOut
from ares.masking.keys import protect
from ares.wire.failures import failure
from ares.wire.payloads import as_mapping

_RENEW_AFTER = 0.8  # of a token's life


class OAuth(Settings):
    """OAuth 2 client credentials."""

    token_url: HttpUrl
    """Where tokens are issued."""
    client_id: str
    """The client's id."""
    client_secret: str
    """The client's secret. Write it as ${NAME}."""
    scope: str = ""
    """Scopes, separated by spaces."""
    audience: str = ""
    """The API that the token is for, where the issuer asks."""
    auth_method: Literal["body", "basic"] = "body"
    """Whether the id and secret go in the form, or in a Basic header."""

    def request(self) -> Request:
        form = {"grant_type": "client_credentials", "scope": self.scope, "audience": self.audience}
        if self.auth_method == "body":
            return form_post(self.token_url, {**form, "client_id": self.client_id, "client_secret": self.client_secret})
        pair = f"{quote_plus(self.client_id)}:{quote_plus(self.client_secret)}"
        return form_post(self.token_url, form, Authorization=f"Basic {protect(b64encode(pair.encode()).decode())}")


def form_post(url: str, form: Mapping[str, str], **headers: str) -> Request:
    headers |= {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    return Request("POST", URL(url), headers, urlencode({key: text for key, text in form.items() if text}).encode())


class Tokens:
    def __init__(self, transport: Transport, request: Request, timeout: float) -> None:
        self.transport = transport
        self.request = request
        self.timeout = timeout
        self._token, self._renew_at = "", 0.0
        self._locks: dict[asyncio.AbstractEventLoop, asyncio.Lock] = {}

    async def get(self, refused: str = "") -> tuple[str, bool]:
        """A token other than the refused one, and whether this call had it issued."""
        async with self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            stale = self._token == refused or time.monotonic() >= self._renew_at
            if stale:
                await self._renew()
            return self._token, stale

    async def _renew(self) -> None:
        issuer = self.request.url.origin()
        try:
            async with asyncio.timeout(self.timeout):
                response = await self.transport.fetch(self.request, {})
                if response.given_up:
                    raise response.given_up
        except TimeoutError:
            raise TimedOut(f"no token from {issuer} within {self.timeout:g} s.") from None
        if response.status == 429 or response.status >= 500:
            raise failure(response.status, response.problem, response.headers)
        if not response.ok:
            said = f"HTTP {response.status}: {response.problem.text}"
            raise RunStopped(f"{issuer} refused the credentials ({said}). Check them and the token URL.")
        issued = as_mapping(response.payload)
        token = issued.get("access_token")
        life = str(issued.get("expires_in")).partition(".")[0]
        if not token or not isinstance(token, str):
            raise RunStopped(f"the reply of {issuer} holds no access_token. Check the token URL.")
        self._token = protect(token)
        self._renew_at = time.monotonic() + float(life if life.isdecimal() else "inf") * _RENEW_AFTER
