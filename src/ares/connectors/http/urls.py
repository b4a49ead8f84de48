"""Field types for addresses."""

from functools import partial
from typing import Annotated

from pydantic import AfterValidator
from yarl import URL

from ares.masking.keys import protect_within


def check_url(url: str, schemes: tuple[str, str] = ("http", "https")) -> str:
    if not url:
        return url
    try:
        parsed = URL(url)
    except ValueError:
        parsed = URL()
    if parsed.scheme not in schemes or not parsed.host:
        other = {"ws": "websocket", "ht": "restful"}.get(parsed.scheme[:2]) if parsed.host else None
        advice = f" For a {parsed.scheme}:// address, use the {other} connector." if other else ""
        raise ValueError(f"the address must start with {schemes[0]}:// or {schemes[1]}:// and name a host.{advice}")
    if "$" in parsed.host:
        raise ValueError("a placeholder may stand in the path or the query, but not in the host")
    protect_within(url)
    return url


HttpUrl = Annotated[str, AfterValidator(check_url)]
SocketUrl = Annotated[str, AfterValidator(partial(check_url, schemes=("ws", "wss")))]
