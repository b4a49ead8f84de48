"""The one address to which the proxy forwards."""

from collections.abc import Mapping
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from ares.core.credentials import is_credential, protect
from ares.environments.model_api.attribution import MARKER

# These describe one hop, or a body that has since been unpacked.
_NOT_PASSED = {"host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"}
_NOT_PASSED |= {"content-length", "content-encoding", "accept-encoding", "proxy-authorization", "proxy-connection"}
_CONNECT_SECONDS = 10


class Upstream:
    def __init__(self, address: str) -> None:
        self.url = URL(address)
        proxy = None if proxy_bypass(f"{self.url.host}:{self.url.port}") else getproxies().get(self.url.scheme)
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            # How long to wait is for the application to say.
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            proxy=proxy and URL(proxy if "://" in proxy else f"http://{proxy}"),
        )

    async def send(self, incoming: web.BaseRequest, body: bytes) -> aiohttp.ClientResponse:
        headers = passed_on(incoming.headers)
        for name, value in headers:
            if is_credential(name, value) and "idempotency" not in name.lower():
                protect(value.rpartition(" ")[2])
        asked = incoming.rel_url
        path = asked.raw_path.removeprefix("/v1") if asked.raw_parts[1:2] == ("v1",) else asked.raw_path
        url = URL.build(
            scheme=self.url.scheme,
            authority=self.url.raw_authority,
            path=self.url.raw_path.rstrip("/") + MARKER.sub("", path),
            query_string="&".join(filter(None, (self.url.raw_query_string, MARKER.sub("", asked.raw_query_string)))),
            encoded=True,
        )
        return await self._client.request(
            incoming.method, url, headers=headers, data=body or None, allow_redirects=False
        )

    async def close(self) -> None:
        await self._client.close()


def passed_on(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, MARKER.sub("", value)) for name, value in headers.items() if name.lower() not in _NOT_PASSED]
