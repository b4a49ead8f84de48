"""A plain value that fits a JSON schema, for when ARES speaks in a model's place."""

from collections.abc import Mapping
from typing import Any

from ares.wire.payloads import as_list, as_mapping

_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT1H",
    "email": "test@example.com",
    "uri": "https://example.com/",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_DEEPEST = 8
_MOST = 1000


def example(schema: Mapping[str, Any], text: str) -> Any:
    """Free strings hold `text`. Optional properties are left out, and a `pattern` is not followed."""

    def value(node: Mapping[str, Any], depth: int) -> Any:
        if not depth:
            return None
        if "$ref" in node:
            return value(_resolved(schema, str(node["$ref"])), depth - 1)
        if "const" in node or as_list(node.get("enum")):
            return node["const"] if "const" in node else node["enum"][0]
        if options := [as_mapping(option) for key in ("anyOf", "oneOf", "allOf") for option in as_list(node.get(key))]:
            # Null ends a schema that refers to itself.
            wanted = depth <= _DEEPEST // 2
            return value(next((one for one in options if (one.get("type") == "null") == wanted), options[0]), depth - 1)
        kinds = as_list(node.get("type")) or [node.get("type") or ("object" if "properties" in node else "string")]
        match next((kind for kind in kinds if kind != "null"), "null"):
            case "object":
                properties = as_mapping(node.get("properties"))
                return {key: value(as_mapping(properties.get(key)), depth - 1) for key in as_list(node.get("required"))}
            case "array":
                items = as_list(node.get("prefixItems")) or [node.get("items")] * _size(node, "minItems", 0)
                return [value(as_mapping(item), depth - 1) for item in items]
            case "string":
                fitted = text.ljust(_size(node, "minLength", 0), ".")[: _size(node, "maxLength", _MOST)]
                return _FORMATS.get(str(node.get("format")), fitted)
            case "integer" | "number":
                return _number(node)
            case kind:
                return False if kind == "boolean" else None

    return value(schema, _DEEPEST) if schema else {"answer": text}


def _resolved(schema: Mapping[str, Any], reference: str) -> Mapping[str, Any]:
    for step in reference.split("/")[1:]:
        schema = as_mapping(schema.get(step))
    return schema


def _size(node: Mapping[str, Any], key: str, default: int) -> int:
    return min(node[key], _MOST) if isinstance(node.get(key), int) else default


def _number(node: Mapping[str, Any]) -> float:
    bounds = {key: bound for key, bound in node.items() if type(bound) in (int, float)}
    above, below = bounds.get("exclusiveMinimum", -1e300), bounds.get("exclusiveMaximum", 1e300)
    low, high = bounds.get("minimum", above), bounds.get("maximum", below)
    candidates = (bounds.get("multipleOf", 1), low, high, low + 1, high - 1)
    fitting = (one for one in candidates if low <= one <= high and above < one < below and abs(one) < 1e299)
    number: float = next(fitting, (low + high) / 2)
    return number
