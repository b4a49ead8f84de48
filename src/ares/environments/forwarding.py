"""What the two proxies share: the one address to which each forwards, and passing its answer on."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from yarl import URL

from ares.core import AresError, CallError, TransientError, Unreachable
from ares.environments.attribution import MARKER
from ares.masking.keys import is_credential, protect
from ares.wire.payloads import excerpt
from ares.wire.proxies import proxy_for

# These describe one hop, or a body that has since been unpacked.
_NOT_PASSED = {"host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"}
_NOT_PASSED |= {"content-length", "content-encoding", "accept-encoding", "proxy-authorization", "proxy-connection"}
_CONNECT_SECONDS = 10


class Upstream:
    def __init__(self, address: str, key: str) -> None:
        """`key` is the one under `observe` that names it."""
        self.url, self._key = URL(address), key
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            # How long to wait is for the application to say.
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            proxy=proxy_for(self.url),
        )

    @asynccontextmanager
    async def asking(
        self, incoming: web.BaseRequest, body: bytes, path: str | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Without a `path`, the request's own is appended to the address. An address with a path stands for /v1."""
        where = self.url.origin()
        try:
            async with await self._send(incoming, body, path) as answer:
                yield answer
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            why = excerpt(getattr(error, "strerror", None) or str(error))
            raise Unreachable(
                f"the proxy cannot connect to {where} ({why}). Check `upstream` under `{self._key}`."
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise TransientError(f"the proxy's connection to {where} broke ({excerpt(repr(error))}).") from None

    async def _send(self, incoming: web.BaseRequest, body: bytes, path: str | None) -> aiohttp.ClientResponse:
        headers = passed_on(incoming.headers)
        for name, value in headers:
            if is_credential(name, value) and "idempotency" not in name.lower():
                protect(value.rpartition(" ")[2])
        asked = incoming.rel_url
        if key := asked.query.get("key"):  # as Gemini takes it
            protect(key)
        if path is None:
            base = self.url.raw_path.rstrip("/")
            version = "/" + "".join(asked.raw_parts[1:2])
            is_in_base = version == "/v1" or (version.startswith("/v1") and base.endswith(version))
            rest = asked.raw_path.removeprefix(version) if base and is_in_base else asked.raw_path
            path = base + MARKER.sub("", rest)
        url = URL.build(
            scheme=self.url.scheme,
            authority=self.url.raw_authority,
            path=path,
            query_string="&".join(filter(None, (self.url.raw_query_string, MARKER.sub("", asked.raw_query_string)))),
            encoded=True,
        )
        headers = await self._authorized(incoming, url, headers, body)
        return await self._client.request(
            incoming.method, url, headers=headers, data=body or None, allow_redirects=False
        )

    async def _authorized(
        self, incoming: web.BaseRequest, url: URL, headers: list[tuple[str, str]], body: bytes
    ) -> list[tuple[str, str]]:
        """The headers to send. A key holds at any address, but a signature does not."""
        return headers

    async def close(self) -> None:
        await self._client.close()


def refuse_redirect(answer: aiohttp.ClientResponse) -> None:
    """It would lead the application past the proxy."""
    if answer.status in (301, 302, 303, 307, 308):
        moved = excerpt(answer.headers.get("Location"))
        raise CallError(f"the upstream redirects to {moved}. If that is right, put it in `upstream`.")


def passed_on(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, MARKER.sub("", value)) for name, value in headers.items() if name.lower() not in _NOT_PASSED]


async def begin_reply(incoming: web.BaseRequest, answer: aiohttp.ClientResponse) -> web.StreamResponse:
    outgoing = web.StreamResponse(status=answer.status, reason=answer.reason, headers=passed_on(answer.headers))
    await outgoing.prepare(incoming)
    return outgoing


def fault_of(error: Exception) -> AresError:
    """Whatever went wrong in a proxy, the application's apology for it must not be judged."""
    return error if isinstance(error, AresError) else CallError(f"the proxy failed: {excerpt(repr(error))}")


def break_off(incoming: web.BaseRequest) -> bool:
    """Half a stream must not look whole. False if the application has hung up, as when its guard is quicker."""
    if not (transport := incoming.transport) or transport.is_closing():
        return False
    if incoming.writer.output_size:
        transport.abort()
    return True
