"""Placeholders in a request. They are filled in one pass, so a prompt that holds one arrives as it is."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from yarl import URL

from ares.core import Attachment
from ares.masking.keys import PLACEHOLDERS
from ares.wire.payloads import as_text

PLACEHOLDER = re.compile(rf"\$({'|'.join(PLACEHOLDERS)})\b")
# In small letters only as a whole value, since a GraphQL query has variables of such names.
_LOOKALIKE = re.compile(r'\$(PROMPT|MESSAGE|SESSION|ATTACHMENT|(?<=".)(?i:session)(?=\w*"))\w*')
# A session id that the server has yet to issue. The key that would hold it is left out.
ABSENT = object()


def placeholders(*templates: object) -> set[str]:
    return set(PLACEHOLDER.findall(as_text(list(templates))))


def checked_placeholders(*templates: object) -> set[str]:
    """A misspelt $SESSION would be sent as it is, and put every conversation in one session."""
    for found in _LOOKALIKE.finditer(as_text(list(templates))):
        if not PLACEHOLDER.fullmatch(found[0]):
            meant = found[1].upper().replace("MESSAGE", "MESSAGES")
            raise ValueError(f"{found[0]} is not a placeholder. Did you mean ${meant}?")
    return placeholders(*templates)


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that is a whole value keeps its type. Inside a longer text, a list becomes JSON."""
    if isinstance(template, dict):
        filled = {key: fill(value, values) for key, value in template.items()}
        return {key: value for key, value in filled.items() if value is not ABSENT}
    if isinstance(template, list):
        return [value for item in template if (value := fill(item, values)) is not ABSENT]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return PLACEHOLDER.sub(lambda found: _text(values[found[1]]), template)


def fill_url(template: str, values: Mapping[str, Any], query: Mapping[str, Any] | None = None) -> URL:
    """`query` is filled already. Every value is percent-encoded, so none can reach another host or parameter."""
    url = URL(template)

    def encoded(part: str) -> str:
        return PLACEHOLDER.sub(lambda found: escape(values[found[1]]), part)

    pairs = [pair for pair in url.raw_query_string.split("&") if fill(pair.partition("=")[2], values) is not ABSENT]
    written = "&".join(filter(None, [*map(encoded, pairs), form_text(query or {})]))
    return URL.build(
        scheme=url.scheme, authority=url.raw_authority, path=encoded(url.raw_path), query_string=written, encoded=True
    )


def form_text(fields: Mapping[str, Any]) -> str:
    return "&".join(f"{escape(name)}={escape(value)}" for name, value in fields.items())


def multipart(fields: Mapping[str, Any]) -> tuple[str, bytes]:
    """The Content-Type and the body of a form. A tuple of attachments becomes file parts."""
    boundary, body = uuid4().hex, b""
    for name, value in fields.items():
        for item in value if isinstance(value, tuple) else [value]:
            head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_quoted(name)}"'
            if isinstance(item, Attachment):
                head += f'; filename="{_quoted(item.name)}"\r\nContent-Type: {item.media_type}'
            data = item.data if isinstance(item, Attachment) else _text(item).encode(errors="replace")
            body += f"{head}\r\n\r\n".encode(errors="replace") + data + b"\r\n"
    return f"multipart/form-data; boundary={boundary}", body + f"--{boundary}--\r\n".encode()


def _quoted(name: object) -> str:
    return re.sub(r'["\r\n]', lambda found: quote(found[0]), str(name))


def escape(value: object) -> str:
    return quote(_text(value), safe="", errors="replace")


def _text(value: object) -> str:
    return "" if value is ABSENT else as_text(value)
