"""Keeps keys out of logs and results, even when a server repeats them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import TypeVar
from urllib.parse import unquote, unquote_plus

import msgspec

from ares.core.errors import InputError
from ares.detect.secrets.credentials import find_credentials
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
# The settings that hold a command line, or its words.
COMMANDS = ("command", "args", "start", "run")
_VALUE = r"""(?:"([^"]*)"|'([^']*)'|([^\s"';&|]+))"""
# `NAME=value` or `--name=value`; `--name value`; and a header. They may overlap, as in `-e NAME=value`.
_IN_A_COMMAND = (
    re.compile(rf"(?<![\w.-])(?=([\w.-]+)={_VALUE})"),
    re.compile(rf"(?<!\S)(?=--?(?!-|no-)([\w.-]+)\s+(?!-){_VALUE})"),
    re.compile(rf"""(?<![\w.-])(?=([\w.-]+)"?: ?(?:(?i:bearer|basic|token) )?{_VALUE})"""),
)
# A variable's value that is a key, whatever the variable is called: it has a long run of letters and digits.
_OPAQUE = re.compile(r"(?:[\w+=.-]*[_+=.-])?(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{14,}[\w+/=.-]*")
_URL = re.compile(r"""\w+://[^\s"']+""")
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
    if name in COMMANDS:
        return _credentials_in_command(value)
    if not _URL_OR_FORM.fullmatch(value):
        return []
    spans = [found.span(1) for found in _USER.finditer(value)]
    spans += [found.span(2) for found in _PARAMETER.finditer(value) if is_key_parameter(found[1], found[2])]
    for start, end in spans:
        for read in (str, unquote, unquote_plus):
            protect(read(value[start:end]))
    return spans


def _credentials_in_command(line: str) -> list[Span]:
    line = line.replace(MASK, "$" + " " * (len(MASK) - 1))  # a stored command is masked again
    spans = [found.span() for _, found in find_credentials(line) if "//" not in found[0]]
    for pattern in _IN_A_COMMAND:
        for found in pattern.finditer(line):
            value = found[found.lastindex or 0]
            is_key = is_key_parameter(found[1].lstrip("-"), value) or (found[1].isupper() and _OPAQUE.fullmatch(value))
            if is_key and not value.startswith("$"):  # the shell fills that in
                spans.append(found.span(found.lastindex or 0))
    for start, end in spans:
        protect(line[start:end])
    for url in _URL.finditer(line):
        inside = [(url.start() + start, url.start() + end) for start, end in credentials_in("", url[0])]
        spans += [(start, end) for start, end in inside if line[start] != "$"]
    return spans


def named_items(name: object, items: Sequence[object]) -> Iterator[tuple[str, object]]:
    """Each item, with the name that says what it holds. In a command's words, that can be the flag before it."""
    for before, item in zip(["", *map(str, items)], items, strict=False):
        is_flag = name in COMMANDS and re.fullmatch(r"--?(?!-|no-)[\w.-]+", before) and not str(item).startswith("-")
        yield "key" if is_flag and is_key_parameter(before.lstrip("-"), str(item)) else str(name), item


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
            if name == "env":
                _credentials_in_command(f"VARIABLE={item}")
    elif isinstance(value, list | tuple):
        for item_name, item in named_items(name, value):
            protect_within(item, item_name)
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
