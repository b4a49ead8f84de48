"""A server that speaks Streamable HTTP. What the proxy does not change passes as it came."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from ares.core import TransientError
from ares.environments.bodies import answer_body, frames_of
from ares.environments.forwarding import Upstream, begin_reply, passed_on, refuse_redirect
from ares.environments.mcp.proxy import Review
from ares.wire import mcp
from ares.wire.payloads import decoded, encoded
from ares.wire.streams import split_sse

logger = logging.getLogger(__name__)


class _WithHeaders(Upstream):
    def __init__(self, address: str, header: Mapping[str, str]) -> None:
        super().__init__(address, "mcp")
        self._header = header

    async def _authorized(
        self, incoming: web.BaseRequest, url: URL, headers: list[tuple[str, str]], body: bytes
    ) -> list[tuple[str, str]]:
        own = {name.lower() for name in self._header}
        return [*(pair for pair in headers if pair[0].lower() not in own), *self._header.items()]


class HttpServer:
    def __init__(self, address: str, header: Mapping[str, str]) -> None:
        self._address = address
        self._header = header
        self._has_warned = False

    async def forward(
        self, incoming: web.Request, body: bytes, message: dict[str, Any], review: Review
    ) -> web.StreamResponse:
        def reviewed(text: str) -> bytes | None:
            """Only if it is the answer, and has been changed."""
            answer = decoded(text)
            changed = review(answer) if mcp.is_answer(answer) and answer.get("id") == message.get("id") else answer
            return None if changed is answer else encoded(changed)

        async with self._upstream.asking(incoming, body, self._upstream.url.raw_path) as answer:
            refuse_redirect(answer)
            if answer.status == 401 and not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "the MCP server wants credentials (HTTP 401). A client cannot sign in with OAuth through the "
                    "proxy. Give a token under `mcp`, as in `header: {Authorization: Bearer TOKEN}`."
                )
            if answer.status >= 500 or answer.status == 429:
                raise TransientError(f"the MCP server answered with HTTP {answer.status}.")
            if answer.content_type == "text/event-stream":
                return await _relay(incoming, answer, reviewed)
            body = await answer_body(answer)
            body = reviewed(body.decode("utf-8-sig", "replace")) or body
            return web.Response(body=body, status=answer.status, headers=passed_on(answer.headers))

    async def close(self) -> None:
        if upstream := self.__dict__.pop("_upstream", None):
            await upstream.close()

    @cached_property
    def _upstream(self) -> Upstream:
        return _WithHeaders(self._address, self._header)


async def _relay(
    incoming: web.Request, answer: aiohttp.ClientResponse, reviewed: Callable[[str], bytes | None]
) -> web.StreamResponse:
    outgoing = await begin_reply(incoming, answer)
    async for block in frames_of(answer, split_sse):
        lines = block.splitlines()
        data = b"\n".join(line[5:] for line in lines if line.startswith(b"data:"))
        if changed := reviewed(data.decode(errors="replace")):
            others = [line for line in lines if line and not line.startswith(b"data:")]
            block = b"\n".join([*others, b"data: " + changed, b"\n"])
        await outgoing.write(block)
    return outgoing
