"""A made-up value that fits a JSON Schema."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

Schema = Mapping[str, Any]
_DEEPEST = 6
_MOST_ITEMS = 20
_MOST_PADDING = 1000
_MALFORMED = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
TIMES_AND_IDS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T10:00:00Z",
    "time": "10:00:00",
    "uuid": "00000000-0000-4000-8000-00000000a4e5",
    "ipv4": "192.0.2.1",
}
_FORMATS = {
    **TIMES_AND_IDS,
    "duration": "PT1H",
    "email": "test@example.com",
    "uri": "https://example.com/",
    "hostname": "example.com",
}


def example(schema: Schema, text: str) -> Any:
    """An answer, for when ARES speaks in a model's place. Its free strings hold `text`."""
    return SchemaFiller(text).value(schema) if schema else {"answer": text}


@dataclass(frozen=True)
class SchemaFiller:
    """It gives the least that a schema asks for. A subclass may choose its own strings and numbers."""

    # In every string that has no fixed form.
    text: str
    amount: float = 1
    # Ask for something even where nothing would do: true, one item in a list, every field if none is required.
    eager: ClassVar[bool] = False

    def value(self, schema: Schema) -> Any:
        try:
            return self._value("", schema, schema, _DEEPEST)
        except _MALFORMED:
            return {}

    def arguments(self, schema: Schema) -> dict[str, Any]:
        """For a tool, whose schema is an object's whether or not it says so."""
        try:
            return self._object(schema, schema, _DEEPEST)
        except _MALFORMED:
            return {}

    def string(self, name: str, schema: Schema) -> str:
        return _FORMATS.get(schema.get("format", "")) or fitted(self.text, schema)

    def number(self, name: str, schema: Schema, *, whole: bool) -> float:
        low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + 1)
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1)
        value = min(max(self.amount, low), high) if low <= high else (low + high) / 2
        if step := schema.get("multipleOf"):
            steps = math.floor(value / step) if value == high else math.ceil(value / step)
            value = steps * step
        return int(value) if whole or value == int(value) else value

    def _value(self, name: str, schema: Any, root: Schema, depth: int) -> Any:
        # Null ends a schema that refers to itself.
        schema = _resolved(schema, root, null=depth <= _DEEPEST // 3 and not self.eager)
        if "const" in schema:
            return schema["const"]
        if schema.get("enum"):
            return schema["enum"][0]
        match _type_of(schema):
            case "object":
                return self._object(schema, root, depth)
            case "array":
                return self._array(name, schema, root, depth)
            case "boolean":
                return self.eager
            case "null":
                return None
            case "integer" | "number" as kind:
                return self.number(name, schema, whole=kind == "integer")
        return self.string(name, schema)

    def _object(self, schema: Schema, root: Schema, depth: int) -> dict[str, Any]:
        if depth <= 0:
            return {}
        properties = schema.get("properties") or {}
        names = schema.get("required") or ()
        if self.eager:
            names = [name for name in names or properties if name in properties]
        return {name: self._value(name, properties.get(name), root, depth - 1) for name in names}

    def _array(self, name: str, schema: Schema, root: Schema, depth: int) -> list[Any]:
        count = min(schema.get("minItems") or 0, _MOST_ITEMS)
        if depth <= 0:
            return [None] * count
        if self.eager:
            count = count or 1
        elif "prefixItems" in schema:
            return [self._value(name, item, root, depth - 1) for item in schema["prefixItems"]]
        return [self._value(name, schema.get("items"), root, depth - 1)] * count


def fitted(text: str, schema: Schema) -> str:
    """Padded or cut to a length that the schema allows."""
    return text.ljust(min(schema.get("minLength", 0), _MOST_PADDING), "x")[: schema.get("maxLength")]


def _type_of(schema: Schema) -> str:
    kinds = schema.get("type") or ("object" if "properties" in schema else "string")
    if isinstance(kinds, str):
        return kinds
    return next((kind for kind in kinds if kind != "null"), "null")


def _resolved(schema: Any, root: Schema, *, null: bool) -> Schema:
    """With references followed. Of several choices it takes the first that is null, or the first that is not."""
    for _ in range(_DEEPEST):
        if not isinstance(schema, Mapping):
            return {}
        if "$ref" in schema:
            path = schema["$ref"].split("/")[1:]
            schema = root
            for step in path:
                schema = schema[step]
        elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            schema = next((choice for choice in choices if (choice.get("type") == "null") == null), choices[0])
        else:
            return schema
    return {}
