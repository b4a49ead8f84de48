"""Which protocol a body is in. The answers are the names of connectors."""

import re
from itertools import islice

from ares.wire.payloads import as_mapping, as_text, decoded
from ares.wire.protocols.vercel import is_data_stream
from ares.wire.streams import looks_like_sse, sse_events

_EVENT_TYPES = {
    "vercel": re.compile(r"(?:start|finish)-step|text-(?:start|delta)|tool-input-\w+"),
    "ag_ui": re.compile(r"RUN_(?:STARTED|FINISHED|ERROR)|TEXT_MESSAGE_\w+"),
    "openai_responses": re.compile(r"response\.[\w.]+"),
    "anthropic": re.compile(r"message_start|content_block_\w+"),
}


def protocol_of(text: str) -> str | None:
    if is_data_stream(text):
        return "vercel"
    for payload in map(as_mapping, islice(sse_events(text), 20) if looks_like_sse(text) else [decoded(text)]):
        kind = as_text(payload.get("type"))
        if name := next((name for name, pattern in _EVENT_TYPES.items() if pattern.fullmatch(kind)), None):
            return name
        if payload.get("object") == "response":
            return "openai_responses"
        if kind == "message" and "stop_reason" in payload:
            return "anthropic"
    return None
