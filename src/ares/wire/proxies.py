"""Which HTTP proxy a request goes through."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from ares.masking.keys import protect_within


def proxy_for(url: URL, proxy: str | None = None) -> URL | None:
    """The given one, or else the environment's; unless NO_PROXY covers the address."""
    if proxy is None:
        known = getproxies()
        proxy = known.get("https" if url.scheme in ("https", "wss") else "http") or known.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}") or _in_unproxied_range(url.host or ""):
        return None
    protect_within(proxy)
    return URL(proxy if "://" in proxy else f"http://{proxy}")


def _in_unproxied_range(host: str) -> bool:
    """As curl reads NO_PROXY. Python's own rule knows no CIDR ranges."""
    for entry in getproxies().get("no", "").replace(",", " ").split():
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return True
    return False
