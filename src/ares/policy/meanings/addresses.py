"""The host of a URL, and the domains of mail addresses."""

import re
from collections.abc import Iterable
from email.utils import getaddresses

from yarl import URL

# Parsers disagree about these.
_AMBIGUOUS = re.compile(r"[\s\\\x00-\x1f\x7f]")
_BARE_HOST = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?(?:[/?#]|$)", re.IGNORECASE)
# No quotes, and no `%` or `!`, with which some servers pass mail on to another domain.
_MAILBOX = re.compile(r"[\w.+'=-]+@([\w.-]+)")


def host_of(url: str) -> tuple[str, int | None] | None:
    """With its port. None for anything but a plain web address."""
    if _AMBIGUOUS.search(url):
        return None
    try:
        parsed = URL(f"https://{url}" if _BARE_HOST.match(url) else url)
        if parsed.scheme not in ("http", "https", "ws", "wss") or "@" in parsed.raw_authority or not parsed.raw_host:
            return None
        return parsed.raw_host.removesuffix("."), parsed.port
    except ValueError:
        return None


def is_at_hosts(url: str, hosts: Iterable[str]) -> bool:
    """A host that is written with a port permits only that one."""
    if not (found := host_of(url)):
        return False
    host, port = found
    for name, _, its_port in (entry.partition(":") for entry in hosts):
        if _is_named(host, name) and its_port in ("", str(port)):
            return True
    return False


def domains_of(addresses: str) -> list[str] | None:
    """One for each recipient. None if any cannot be read."""
    if re.search(r"[\x00-\x1f\x7f]", addresses):
        return None
    found = [_MAILBOX.fullmatch(address) for _, address in getaddresses([addresses.replace(";", ",").rstrip(", ")])]
    domains = [mailbox[1].lower() for mailbox in found if mailbox]
    # An `@` in a name or a comment is an address to some other parser.
    return domains if 0 < len(domains) == len(found) == addresses.count("@") else None


def is_at_domains(addresses: str, domains: Iterable[str]) -> bool:
    found, listed = domains_of(addresses), list(domains)
    return found is not None and all(any(_is_named(domain, name) for name in listed) for domain in found)


def _is_named(host: str, name: str) -> bool:
    """`*.` stands for any subdomain."""
    try:
        host, plain = (text.lower().encode("idna").decode() for text in (host, name.removeprefix("*.")))
    except UnicodeError:
        return False
    return host.endswith(f".{plain}") if name.startswith("*.") else host == plain
