"""Keeps keys out of logs and results, even when a server repeats them."""

import re
from collections.abc import Iterator, Mapping
from os.path import commonprefix
from typing import TypeVar
from urllib.parse import unquote, unquote_plus

import msgspec

from ares.core.errors import InputError
from ares.detect.spans import Span
from ares.masking.keyring import environment, keyring
from ares.masking.records import Masking
from ares.masking.spellings import occurrences, spellings, under_escapes

T = TypeVar("T")
MASK = "[key hidden]"
# Shorter values are placeholders such as "EMPTY", and masking them would damage ordinary text.
_SHORTEST = 8
# This much of a key is masked where a text was cut off in the middle of it.
_SHORTEST_START = 12
_CREDENTIAL = re.compile(
    r"(key|token|secret|pass(w(or)?d|phrase|code)|pwd|jwt|bearer|auth(orization|entication)?|cookie|credentials?"
    r"|sig(nature)?|(?<![a-z])(pass|pw|pat|sas|hmac))$"
)
# A bare "secret" is more often planted than a credential, and the others are a tokenizer's.
_NO_CREDENTIAL = re.compile(r"secret|(pad|eos|bos|unk|sep)_token")
# What a connector fills into each request.
PLACEHOLDERS = ("PROMPT", "MESSAGES", "SESSION", "HEADER_TAG", "ATTACHMENT")
_PLACEHOLDER = re.compile(rf"\$({'|'.join(PLACEHOLDERS)})")
_URL_OR_FORM = re.compile(r"\w+://\S+|[\w.\[\]-]+=[^\s&]*&\S+")
_USER = re.compile(r"://(?:[^/@\s:]*:)?([^/@\s]+)@")
_PARAMETER = re.compile(r"(?:^|[?&#])([\w.%-]+)=([^&#\s]+)")
_encode = msgspec.json.Encoder(enc_hook=str).encode


def is_credential(name: object, value: str) -> bool:
    """Whether a setting holds one, going by its name."""
    key = str(name).lower()
    return bool(
        value and _CREDENTIAL.search(key) and not _NO_CREDENTIAL.fullmatch(key) and not _PLACEHOLDER.search(value)
    )


def is_key_parameter(name: str, value: str) -> bool:
    """In a query, `code` is the key of an Azure function, and nothing is planted."""
    is_code = name.lower() in ("code", "secret") and len(value) >= _SHORTEST
    return is_credential("key" if is_code else name, value)


def credentials_in(name: object, value: str) -> list[Span]:
    """Where one setting holds them: all of it, or parts of a URL or a form. They are protected from now on."""
    if is_credential(name, value):
        cookies = value.split(";") if str(name).lower().endswith("cookie") else ()
        for key in (value.rpartition(" ")[2], *(cookie.partition("=")[2] for cookie in cookies)):  # without "Bearer"
            protect(key)
        return [(0, len(value))]
    if not _URL_OR_FORM.fullmatch(value):
        return []
    spans = [found.span(1) for found in _USER.finditer(value)]
    spans += [found.span(2) for found in _PARAMETER.finditer(value) if is_key_parameter(found[1], found[2])]
    for start, end in spans:
        for read in (str, unquote, unquote_plus):
            protect(read(value[start:end]))
    return spans


def protect(credential: str) -> str:
    """Remember a credential of this run for `scrub`, and hand it back."""
    if len(credential) >= _SHORTEST and credential not in (keys := keyring().keys):
        keys[credential] = spellings(credential)
    return credential


def protect_within(value: object, name: object = "") -> None:
    """Protect each credential in some settings, at any depth."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            protect_within(item, key)
    elif isinstance(value, list | tuple):
        for item in value:
            protect_within(item, name)
    elif isinstance(value, str):
        credentials_in(name, value)


def protect_held(holder: object, depth: int = 2) -> None:
    """Protect what an object has come by, such as a key from the environment or a token that it was issued."""
    protect_within(held := getattr(holder, "__dict__", {}))
    for inner in held.values() if depth else ():
        if type(inner).__module__.startswith("ares."):
            protect_held(inner, depth - 1)


def protected() -> list[str]:
    return list(keyring().keys)


def scrub(value: T) -> T:
    """A text, a record or anything that holds them, with the run's keys masked in every field and spelling."""
    return Masking(find_keys, MASK)(value) if _may_hold_keys(value) else value


def holds_key(value: object) -> bool:
    return _may_hold_keys(value) and scrub(value) != value


def _may_hold_keys(value: object) -> bool:
    """Far quicker than walking a record."""
    if not keyring().keys:
        return False
    try:
        return isinstance(value, str) or bool(find_keys(_encode(value).decode()))
    except (UnicodeEncodeError, TypeError, RecursionError):
        return True


def find_keys(text: str, *keys: str) -> list[Span]:
    """Those keys, or else all of the run's."""
    known = keyring().keys
    wanted = [spelling for key in keys or list(known) for spelling in known[key]]

    def find(lowered: str) -> Iterator[Span]:
        for spelling in wanted:
            for start, _ in occurrences(spelling[:_SHORTEST_START], lowered):
                end = start + len(commonprefix([spelling, lowered[start : start + len(spelling)]]))  # noqa: RUF071
                if end - start == len(spelling) or lowered[end : end + 2] in ("", "..", '",', '"}', '"]', '":'):
                    yield start, end

    return under_escapes(find, text)


def key_from(variable: str) -> str:
    return protect(environment().get(variable, "").strip())


def needed(value: str, variable: str) -> str:
    if not value:
        raise InputError(f"{variable} is not set. Put it in the environment or in .env.")
    return value
