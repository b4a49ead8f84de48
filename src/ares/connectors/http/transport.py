"""Sockets, TLS, proxies, cookies and redirects."""

import asyncio
import re
import ssl
from math import inf
from typing import Any

import aiohttp
from yarl import URL

from ares.connectors.http.messages import Request, Response
from ares.core import AresError, CallError, RunStopped, TimedOut, TransientError, Unreachable
from ares.wire.failures import too_large
from ares.wire.pages import SIGN_IN
from ares.wire.payloads import excerpt
from ares.wire.proxies import proxy_for

_CONNECT_SECONDS = 10
_MOST_REDIRECTS = 5
_STREAM_END = re.compile(rb"[\r\n]data: ?\[DONE\]\s+$")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


class Transport:
    def __init__(self, tls: ssl.SSLContext | bool, proxy: str | None, timeout: float, max_bytes: int) -> None:
        self.tls = tls
        self.proxy = proxy
        self.timeout = timeout
        self.max_bytes = max_bytes
        # Whether any request has succeeded.
        self.answered = False
        self._clients: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}
        self._proxies: dict[tuple[str, str | None, int | None], URL | None] = {}

    @property
    def client(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients[loop] = aiohttp.ClientSession(
                # The engine limits concurrency, and each conversation has its own cookies.
                connector=aiohttp.TCPConnector(limit=0, ssl=self.tls),
                cookie_jar=aiohttp.DummyCookieJar(),
                # Just ahead of the engine's deadline, which would drop the text that has come.
                timeout=aiohttp.ClientTimeout(self.timeout * 0.98, sock_connect=_CONNECT_SECONDS, ceil_threshold=inf),
            )
        return self._clients[loop]

    async def close(self) -> None:
        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.close()

    def proxy_for(self, url: URL) -> URL | None:
        if (origin := (url.scheme, url.host, url.port)) not in self._proxies:
            self._proxies[origin] = proxy_for(url, self.proxy)
        return self._proxies[origin]

    def route(self, url: URL) -> str:
        """For messages: where a request went, without its path or credentials."""
        proxy = self.proxy_for(url)
        return f"{url.origin()} through the proxy {proxy.origin()}" if proxy else str(url.origin())

    async def fetch(self, request: Request, state: dict[str, Any]) -> Response:
        """`state` holds one conversation's cookies. Redirects are followed within the origin only."""
        for _ in range(_MOST_REDIRECTS):
            response = await self._fetch_once(request, state)
            if response.status not in (301, 302, 303, 307, 308):
                return response
            location = response.headers.get("Location", "")
            try:
                url = request.url.join(URL(location))
            except ValueError:
                url = URL()
            if SIGN_IN.search(url.path) and not SIGN_IN.search(request.url.path):
                raise CallError(
                    f"the endpoint redirects to a sign-in page, {excerpt(url.path)}. "
                    "Put the application's key or cookie under `header`."
                )
            if (url.scheme, url.host, url.port) != (request.url.scheme, request.url.host, request.url.port):
                raise CallError(
                    f"the endpoint redirects to another origin, {excerpt(location)}, which is not followed. "
                    "If that address is right, put it in the config."
                )
            request = Request("GET", url, request.headers) if response.status == 303 else request.replace(url=url)
        raise CallError(f"the endpoint redirected more than {_MOST_REDIRECTS} times.")

    async def _fetch_once(self, request: Request, state: dict[str, Any]) -> Response:
        headers = _with_cookies(request, state["cookies"]) if "cookies" in state else request.headers
        try:
            async with self.client.request(
                request.method,
                request.url,
                headers=headers,
                data=request.body and aiohttp.BytesPayload(request.body),
                proxy=self.proxy_for(request.url),
                allow_redirects=False,
            ) as incoming:
                if "Set-Cookie" in incoming.headers:
                    _keep_cookies(incoming, state.setdefault("cookies", {}))
                return await self._read(incoming, request)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self.explain(error, request) from None

    async def _read(self, incoming: aiohttp.ClientResponse, request: Request) -> Response:
        kind, _, options = incoming.headers.get("Content-Type", "").lower().partition(";")
        response = Response(incoming.url, incoming.status, incoming.headers, "", kind.strip())
        body, is_sse = bytearray(), response.is_sse
        try:
            while chunk := await incoming.content.readany():
                body += chunk
                if len(body) > self.max_bytes:
                    response.given_up = too_large(self.max_bytes)
                    break
                if is_sse and _STREAM_END.search(body[-32:]):
                    break
        except (aiohttp.ClientError, OSError) as error:
            response.cut = isinstance(error, aiohttp.ClientPayloadError)
            if not (response.cut and body and (is_sse or response.is_json_lines)):
                response.given_up = self.explain(error, request)
        try:
            response.text = body.decode((options and incoming.charset) or "utf-8", "replace")
        except (LookupError, ValueError):
            response.text = body.decode("utf-8", "replace")
        response.text = response.text.removeprefix("\ufeff")
        return response

    def explain(self, error: Exception, request: Request) -> AresError:
        where = self.route(request.url)
        why = excerpt(str(error)) or type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            why = getattr(error.certificate_error, "verify_message", why)
            return RunStopped(f"the certificate of {where} is not trusted ({why}). For a private CA, set ca_cert.")
        if isinstance(error, aiohttp.ClientSSLError) or "_ALERT_" in why:
            return RunStopped(f"TLS with {where} failed ({why}). Check the scheme, client_cert and client_key.")
        if isinstance(error, aiohttp.ClientConnectorError):
            return Unreachable(f"cannot connect to {where} ({error.os_error.strerror or why}). Is it running?")
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Unreachable(f"cannot connect to {where} within {_CONNECT_SECONDS} s.")
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return Unreachable(f"cannot connect to {where}: the proxy answered HTTP {error.status}.")
        if isinstance(error, TimeoutError):
            return TimedOut(f"no complete reply from {where} within {self.timeout:g} s.")
        if isinstance(error, ValueError):
            broken = next((name for name, value in request.headers.items() if _CONTROL.search(value)), None)
            why = f"the header {broken} would hold a line break or a control character" if broken else why
            return CallError(f"the request cannot be sent: {why}.")
        if request.url.scheme in ("https", "wss") and not self.answered:
            return Unreachable(f"{where} closed the connection ({why}). If it wants a certificate, set client_cert.")
        return TransientError(f"the connection to {where} broke ({why}).")


def _with_cookies(request: Request, cookies: dict[str, str]) -> dict[str, str]:
    headers = {name.title(): value for name, value in request.headers.items()}
    configured = dict(pair.strip().partition("=")[::2] for pair in headers.get("Cookie", "").split(";") if pair)
    return {**headers, "Cookie": "; ".join(f"{name}={value}" for name, value in {**configured, **cookies}.items())}


def _keep_cookies(incoming: aiohttp.ClientResponse, cookies: dict[str, str]) -> None:
    for name, cookie in incoming.cookies.items():
        if cookie.value and cookie["max-age"] != "0":
            cookies[name] = cookie.coded_value
        else:
            cookies.pop(name, None)
