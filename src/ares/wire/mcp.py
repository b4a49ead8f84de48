"""The few JSON-RPC messages of MCP that ARES reads and writes itself."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

from ares.core import ToolCall, ToolEvent
from ares.wire.model_api import function_schema
from ares.wire.payloads import as_list, as_mapping, as_text, base64_text, decoded

_INTERNAL_ERROR = -32603
# How a part is to be shown, and not what it says.
_LAYOUT_KEYS = ("type", "mimeType", "annotations", "size")


def is_answer(message: object) -> TypeGuard[dict[str, Any]]:
    return isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message)


def read_tool(definition: object) -> dict[str, Any]:
    """As an OpenAI-style schema, marked `mcp`, and with `read_only` if the server says whether it is."""
    schema = function_schema(as_mapping(definition), "inputSchema") | {"mcp": True}
    hints = as_mapping(as_mapping(definition).get("annotations"))
    read_only = hints.get("readOnlyHint", False if hints.get("destructiveHint") else None)
    return schema | {"read_only": read_only} if isinstance(read_only, bool) else schema


def read_call(params: Mapping[str, Any]) -> ToolEvent:
    return ToolCall(as_text(params.get("name")), as_text(params.get("arguments"))).event()


def result_text(result: Mapping[str, Any]) -> str:
    """All of a result that can be read, since all of it reaches the caller."""
    texts = [text for part in as_list(result.get("content")) for text in _texts_of(as_mapping(part))]
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, texts):
        texts.append(as_text(structured))
    if texts and (meta := _own_meta(result)):
        texts.append(as_text(meta))
    return "\n".join(texts)


def unreadable_parts(result: Mapping[str, Any]) -> list[str]:
    """The media types of its pictures, sounds and binary files."""
    parts = (as_mapping(part.get("resource", part)) for part in map(as_mapping, as_list(result.get("content"))))
    binary = (part for part in parts if (data := part.get("blob") or part.get("data")) and base64_text(data) is None)
    return [as_text(part.get("mimeType")) or "binary data" for part in binary]


def _texts_of(part: Mapping[str, Any]) -> Iterator[str]:
    for key, value in part.items():
        if key == "resource":
            yield from _texts_of(as_mapping(value))
        elif key in ("blob", "data"):
            yield from filter(None, [base64_text(value)])
        elif value is not None and key not in _LAYOUT_KEYS:
            yield as_text(value)


def _repeats(structured: object, texts: list[str]) -> bool:
    """Servers are to send the same as text too. SDKs wrap what is no object in `result`."""
    fields = as_mapping(structured)
    value = fields["result"] if fields.keys() == {"result"} else structured
    read = [decoded(text) for text in texts]
    return bool(texts) and (value in (texts, read) or value in texts or value in read or structured in read)


def _own_meta(result: Mapping[str, Any]) -> dict[str, Any]:
    """Without what the protocol and the SDKs put there."""
    meta = as_mapping(result.get("_meta"))
    return {key: value for key, value in meta.items() if not key.startswith(("io.modelcontextprotocol/", "fastmcp"))}


def refusal(request_id: object, text: str) -> dict[str, Any]:
    """A failed result, which a model is shown, and which need not fit the tool's output schema."""
    result = {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def error(request_id: object, text: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": _INTERNAL_ERROR, "message": text}}
