"""Keeps keys out of logs and results, even when a server repeats them."""

import re
from collections.abc import Mapping
from typing import Any

from ares.core.records import Message

MASK = "[key hidden]"
# Shorter values are placeholders such as "EMPTY", and masking them would damage ordinary text.
_SHORTEST = 8
_known: list[str] = []
_CREDENTIAL = re.compile(r"(key|token|secret|pass(w(or)?d|phrase)|auth(orization)?|cookie|credentials?|sig(nature)?)$")
# A bare "secret" is more often planted than a credential, and the others are a tokenizer's.
_NO_CREDENTIAL = re.compile(r"secret|(pad|eos|bos|unk|sep)_token")
# What a connector fills into each request.
PLACEHOLDERS = ("PROMPT", "MESSAGES", "SESSION", "HEADER_TAG")
_PLACEHOLDER = re.compile(rf"\$({'|'.join(PLACEHOLDERS)})")


def is_credential(name: object, value: str) -> bool:
    """Whether a setting holds one, going by its name."""
    key = str(name).lower()
    return bool(
        value and _CREDENTIAL.search(key) and not _NO_CREDENTIAL.fullmatch(key) and not _PLACEHOLDER.search(value)
    )


def protect(credential: str) -> str:
    """Remember a credential for `scrub`, and hand it back."""
    if len(credential) >= _SHORTEST and credential not in _known:
        _known.append(credential)
        _known.sort(key=len, reverse=True)
    return credential


def protected() -> list[str]:
    return list(_known)


def scrub(text: str) -> str:
    for credential in _known:
        text = text.replace(credential, MASK)
    return text


def scrub_message(message: Message) -> Message:
    if not _known:
        return message
    return message.replace(
        text=scrub(message.text),
        reasoning=scrub(message.reasoning),
        tool_calls=tuple(call.replace(arguments=scrub(call.arguments)) for call in message.tool_calls),
        extra=_scrub_json(message.extra),
    )


def _scrub_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _scrub_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_scrub_json(item) for item in value]
    return scrub(value) if isinstance(value, str) else value
