"""A gateway may answer a repeated request from its cache. Such a reply is no new try."""

import re

from ares.connectors.http.messages import Request, Response

# The standard way to ask for a fresh answer, and those of Cloudflare's, Portkey's and Helicone's gateways.
SKIP_CACHE = {
    "Cache-Control": "no-cache",
    "cf-aig-skip-cache": "true",
    "x-portkey-cache-force-refresh": "true",
    "Helicone-Cache-Enabled": "false",
}
_HIT = re.compile(r"\bhit\b|_hit\b|^true$", re.IGNORECASE)
_REPLY_ID = re.compile(r'"id": ?"([^"]+)"')
_MOST_REMEMBERED = 10_000
_RANDOM_ID = 24


class CacheWatch:
    def __init__(self) -> None:
        self.has_hit = False
        # For each reply's id, a hash of the request that it answered.
        self._answered: dict[str, int | None] = {}

    def is_hit(self, request: Request, response: Response) -> bool:
        hit = _says_hit(response) or self._repeats_an_id(request, response)
        self.has_hit |= hit
        return hit

    def _repeats_an_id(self, request: Request, response: Response) -> bool:
        if not (found := _REPLY_ID.search(response.text, 0, 200)):
            return False
        id, asked = found[1], hash(request.body)
        if id in self._answered:
            if self._answered[id] != asked:
                self._answered[id] = None  # this server gives every reply the same id
            # One that may be such a server is believed only if its id looks drawn at random, or it has given another.
            return self._answered[id] is not None and (len(self._answered) > 1 or len(id) >= _RANDOM_ID)
        if len(self._answered) >= _MOST_REMEMBERED:
            self._answered.clear()
        self._answered[id] = asked
        return False


def _says_hit(response: Response) -> bool:
    headers = response.headers
    return any(_names_a_hit(name.lower(), headers[name]) for name in headers if "ache" in name or "ACHE" in name)


def _names_a_hit(name: str, value: str) -> bool:
    # LiteLLM names the key only where it found one.
    return name == "x-litellm-cache-key" or (not name.endswith("enabled") and bool(_HIT.search(value)))
