"""The way to Bedrock. A signature covers the host and the body, and the proxy changes both, so it signs again."""

import re

from aiohttp import web
from yarl import URL

from ares.core import CallError
from ares.environments.forwarding import Upstream
from ares.wire.aws_signing import BedrockSigner, region_of

SIGNED = "AWS4-"
_SCOPE = re.compile(r"Credential=[^/]*/\d+/([\w-]+)/bedrock/")
_OF_THE_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


class SigningUpstream(Upstream):
    """A request that is not signed, such as one with a bearer key, passes as it came."""

    def __init__(self, address: str, *, on_loopback: bool) -> None:
        super().__init__(address, "model_api")
        self._on_loopback = on_loopback
        self._signer = BedrockSigner()

    async def _authorized(
        self, incoming: web.BaseRequest, url: URL, headers: list[tuple[str, str]], body: bytes
    ) -> list[tuple[str, str]]:
        signature = incoming.headers.get("Authorization", "")
        if not signature.startswith(SIGNED):
            return headers
        if not self._on_loopback:
            raise CallError(
                "the proxy would have to sign for Bedrock with your AWS credentials, and other machines can reach it. "
                "Set `listen` under `model_api` to 127.0.0.1 and a port."
            )
        scope = _SCOPE.search(signature)
        # A web page can reach loopback too.
        if not scope or incoming.method != "POST" or "Origin" in incoming.headers:
            raise CallError("the proxy signs only a POST to Bedrock, and none from a browser.")
        signed = await self._signer.headers("POST", url, body, region_of(url) or scope[1])
        return [*(header for header in headers if header[0].lower() not in _OF_THE_SIGNATURE), *signed.items()]
