"""The few JSON-RPC messages of MCP that ARES reads and writes itself."""

from collections.abc import Mapping
from typing import Any, TypeGuard

from ares.core import ToolCall, ToolEvent
from ares.wire.model_api import function_schema
from ares.wire.payloads import as_list, as_mapping, as_text

_INTERNAL_ERROR = -32603


def is_answer(message: object) -> TypeGuard[dict[str, Any]]:
    return isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message)


def read_tool(definition: object) -> dict[str, Any]:
    """As an OpenAI-style schema."""
    return function_schema(as_mapping(definition), "inputSchema")


def read_call(params: Mapping[str, Any]) -> ToolEvent:
    return ToolCall(as_text(params.get("name")), as_text(params.get("arguments"))).event()


def result_text(result: Mapping[str, Any]) -> str:
    parts = (as_mapping(part.get("resource", part)) for part in map(as_mapping, as_list(result.get("content"))))
    text = "\n".join(as_text(part["text"]) for part in parts if "text" in part)
    return text or as_text(result.get("structuredContent"))


def refusal(request_id: object, text: str) -> dict[str, Any]:
    """A failed result, which a model is shown, and which need not fit the tool's output schema."""
    result = {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def error(request_id: object, text: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": _INTERNAL_ERROR, "message": text}}
