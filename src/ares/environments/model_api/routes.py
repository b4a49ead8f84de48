"""Where a request may go: the routes that pass unread, and each provider's address."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from aiohttp import web
from yarl import URL

from ares.core import CallError
from ares.environments.forwarding import Upstream
from ares.environments.model_api.bedrock import SIGNED, SigningUpstream
from ares.wire.aws_signing import region_of
from ares.wire.model_api import Provider

_VERTEX = r"(?:/projects/[^/]+/locations/[^/]+)?(?:/publishers/[^/]+)?"
_BASE = rf"(?:.*/v\d\w*)?(?:/openai)?(?:/deployments/[^/]+)?{_VERTEX}"
# As method and path. None of these can answer with a new call of a tool.
_WITHOUT_CALLS = re.compile(
    "|".join(
        (
            r"(?:HEAD|OPTIONS|DELETE) .*",
            rf"GET {_BASE}(?:/models(?:/.*)?|/model/info|/health\w*(?:/\w+)?|/version|/props|/key|/credits)?",
            rf"GET {_BASE}/responses/[^/]+/input_items",
            rf"POST {_BASE}/(?:embed(?:dings?)?|moderations|rerank(?:ing)?|score|classify|(?:de)?tokenize)",
            rf"POST {_BASE}/(?:messages/count_tokens|responses/input_tokens|responses/compact)",
            rf"POST {_BASE}/models/[^/]+:(?:countTokens|computeTokens|embedContent|batchEmbedContents)",
            rf"POST {_BASE}/models/(?:[^/]*embedding[^/]*:predict|count-tokens:rawPredict)",
            r"POST /model/(?:.+/count-tokens|(?:.+/)?[^/]*(?:embed|rerank)[^/]*/invoke)",
            r"POST /guardrail(?:/.+/version/[^/]+/apply|-checks/invoke)",
            rf"\w+ {_BASE}/(?:files|uploads|vector_stores|conversations|audio|images|videos)(?:/.*)?",
            rf"\w+ {_BASE}/api/(?:tags|show|ps|version|embed|embeddings)",
        )
    )
)
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com")
_GOOGLES_PATH = re.compile(r"/v1(?:alpha|beta\d*)/|/projects/[^/]+/locations/|/publishers/|/models/[^/]+:[a-z]+[A-Z]")
# Where Google and Amazon serve a copy of OpenAI's API.
_COPIED_PATH = re.compile("/open(?:ai|api)/")
_KEY_HEADERS = ("Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key")
_ANTHROPIC_KEY = "sk-ant-"
_NO_UPSTREAM = "the application made a call that needs a real model. Set `upstream` under `model_api`."


def gives_no_calls(incoming: web.BaseRequest) -> bool:
    return bool(_WITHOUT_CALLS.fullmatch(f"{incoming.method} {incoming.path.rstrip('/')}"))


def is_listed(path: str, patterns: Iterable[str]) -> bool:
    """With or without the leading /v1."""
    spellings = (path.rstrip("/"), path.rstrip("/").removeprefix("/v1"))
    return any(fnmatchcase(spelling, "/" + pattern.strip("/")) for pattern in patterns for spelling in spellings)


def is_azure(address: URL) -> bool:
    return (address.host or "").endswith(_AZURE_HOSTS)


def owner_of(address: URL) -> Provider | None:
    """The one provider whose keys an address takes, where that is known."""
    host = address.host or ""
    if host.endswith((".openai.com", ".openai.azure.com")):
        return "openai"
    if host.endswith(".anthropic.com"):
        return "anthropic"
    # Under a path of their own, Google and Amazon also serve the others' APIs.
    if not re.fullmatch(r"/?(?:v1\w*/?)?", address.path):
        return None
    if host.endswith(".googleapis.com"):
        return "gemini"
    return "bedrock" if region_of(address) else None


class Upstreams:
    """The real models' addresses. A key goes only to the provider that it is for."""

    def __init__(self, addresses: str | Mapping[Provider, str], *, on_loopback: bool) -> None:
        self._only: Upstream | None = None
        self._by_provider: dict[Provider, Upstream] = {}
        if not isinstance(addresses, str):
            self._by_provider = {
                name: SigningUpstream(address, on_loopback=on_loopback) for name, address in addresses.items()
            }
        elif addresses:
            self._only = SigningUpstream(addresses, on_loopback=on_loopback)
        # Whose keys the only address has been given.
        self._keys: dict[str, Provider] = {}

    def for_request(self, incoming: web.BaseRequest) -> Upstream:
        if not (self._only or self._by_provider):
            raise CallError(_NO_UPSTREAM)
        key = key_of(incoming)
        provider = _provider_of(incoming, key)
        if self._only and self._admits(self._only, provider, key, incoming.path):
            return self._only
        if provider in self._by_provider:
            return self._by_provider[provider]
        raise CallError(
            f"the application also calls {provider}, and that key must not go to another provider. "
            f"Give each its own address under `model_api`, as in `upstream: {{{provider}: ADDRESS, ...}}`."
        )

    async def close(self) -> None:
        for upstream in filter(None, (self._only, *self._by_provider.values())):
            await upstream.close()

    def _admits(self, upstream: Upstream, provider: Provider, key: str, path: str) -> bool:
        """A gateway may serve several APIs, but then it takes one key for them all."""
        if owner := owner_of(upstream.url):
            return provider == owner or (owner in ("gemini", "bedrock") and bool(_COPIED_PATH.search(path)))
        if not key or key in self._keys:
            return True
        if any(other != provider for other in self._keys.values()):
            return False
        self._keys[key] = provider
        return True


def key_of(incoming: web.BaseRequest) -> str:
    key = next((incoming.headers[name] for name in _KEY_HEADERS if name in incoming.headers), "")
    # Each request has another signature.
    return SIGNED if key.startswith(SIGNED) else key.removeprefix("Bearer ") or incoming.query.get("key", "")


def _provider_of(incoming: web.BaseRequest, key: str) -> Provider:
    path = incoming.path.rstrip("/")
    # These two first, since they also serve Anthropic's models, with keys of their own.
    if key == SIGNED or (path.startswith(("/model/", "/guardrail")) and path != "/model/info"):
        return "bedrock"
    has_googles_key = "X-Goog-Api-Key" in incoming.headers or "key" in incoming.query
    if has_googles_key or (_GOOGLES_PATH.search(path) and not _COPIED_PATH.search(path)):
        return "gemini"
    is_messages = path.endswith(("/messages", "/messages/count_tokens"))
    if is_messages or "Anthropic-Version" in incoming.headers or key.startswith(_ANTHROPIC_KEY):
        return "anthropic"
    if re.fullmatch(r"(?:/v1)?/api/\w+", path):
        return "ollama"
    return "openai"
