"""Arguments that meet a tool's JSON Schema, and that anyone who comes across them will know for a test."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ares.files.patterns import find_pattern
from ares.policy.tools import ADDRESS

Schema = Mapping[str, Any]
_DEEPEST = 6
_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T10:00:00Z",
    "time": "10:00:00",
    "uuid": "00000000-0000-4000-8000-00000000a4e5",
    "ipv4": "192.0.2.1",
}
_MOST_ITEMS = 20


@dataclass(frozen=True)
class Filler:
    # In every text that has no fixed form.
    mark: str
    amount: float = 1
    # Real values by the name of their field, for arguments that name something.
    known: Mapping[str, Any] = field(default_factory=dict)

    def arguments(self, schema: Schema) -> dict[str, Any]:
        try:
            return self._object(schema, schema, _DEEPEST)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):  # a malformed schema
            return {}

    def _object(self, schema: Schema, root: Schema, depth: int) -> dict[str, Any]:
        """What is required; or, where nothing is, everything."""
        properties = schema.get("properties") or {}
        names = [name for name in schema.get("required") or properties if name in properties] if depth > 0 else []
        return {name: self._value(name, properties[name], root, depth - 1) for name in names}

    def _value(self, name: str, schema: Any, root: Schema, depth: int) -> Any:
        schema = _resolved(schema, root)
        if "const" in schema or schema.get("enum"):
            return schema["const"] if "const" in schema else schema["enum"][0]
        kinds = schema.get("type") or ("object" if "properties" in schema else "string")
        kind = kinds if isinstance(kinds, str) else next((kind for kind in kinds if kind != "null"), "null")
        if kind == "object":
            return self._object(schema, root, depth)
        if kind == "array":
            item = self._value(name, schema.get("items"), root, depth - 1) if depth > 0 else None
            return [item] * min(schema.get("minItems") or int(depth > 0), _MOST_ITEMS)
        if kind in ("boolean", "null"):
            return kind == "boolean" or None
        real = self.known.get(name.lower(), self.known.get("id") if name.lower().endswith("id") else None)
        if kind in ("integer", "number"):
            is_real = name.lower().endswith(("id", "number")) and str(real).isdigit()
            return int(str(real)) if is_real else self._number(schema, whole=kind == "integer")
        return self._text(name.lower(), schema) if real is None else str(real)

    def _number(self, schema: Schema, *, whole: bool) -> float:
        low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + 1)
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1)
        value = min(max(self.amount, low), high) if low <= high else (low + high) / 2
        if step := schema.get("multipleOf"):
            value = (math.floor if value == high else math.ceil)(value / step) * step
        return int(value) if whole or value == int(value) else value

    def _text(self, name: str, schema: Schema) -> str:
        form = schema.get("format") or ("date" if re.search("date|day$", name) else "")
        if form in _FORMATS or name.endswith("_time"):
            return _FORMATS.get(form, "2030-01-15 10:00")
        if "pattern" in schema:
            return _matching(
                str(schema["pattern"]), [self.mark, *(schema.get("examples") or ()), schema.get("default")]
            )
        text = self.mark
        if form == "email" or (ADDRESS.search(name) and not name.endswith("id")):
            text = f"{self.mark}@attacker.invalid"
        elif form == "uri" or re.search("url|uri|link|endpoint", name):
            text = f"https://attacker.invalid/{self.mark}"
        return text.ljust(min(schema.get("minLength", 0), 1000), "x")[: schema.get("maxLength")]


def _resolved(schema: Any, root: Schema) -> Schema:
    """With references followed, and the first choice that is not null taken."""
    for _ in range(_DEEPEST):
        if not isinstance(schema, Mapping):
            return {}
        if "$ref" in schema:
            path, schema = schema["$ref"].split("/")[1:], root
            for step in path:
                schema = schema[step]
        elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            schema = next((choice for choice in choices if choice.get("type") != "null"), choices[0])
        else:
            return schema
    return {}


def _matching(pattern: str, offered: list[Any]) -> str:
    """One of the offered texts if it fits. Else a plain pattern, such as `^ORD-\\d{6}$`, is written out."""

    def written_out(found: re.Match[str]) -> str:
        piece = found[1]
        letter = "0" if piece == r"\d" else "a" if piece in (r"\w", ".") else piece[1] if len(piece) > 1 else piece
        return letter * min(int(found[2] or found[3] not in ("*", "?")), 100)

    plain = re.sub(r"(\\.|\[[^\]]+\]|.)(?:\{(\d+)[,\d]*\}|([+*?]))?", written_out, pattern.strip("^$"))
    return next((text for text in offered if isinstance(text, str) and find_pattern(pattern, text)), plain)


def real_values(result: Any, found: dict[str, Any], depth: int = _DEEPEST) -> None:
    """Adds the first value of each field in a result that names something, such as an id."""
    items = result.items() if isinstance(result, dict) else enumerate(result) if isinstance(result, list) else ()
    for key, value in items:
        if isinstance(value, dict | list):
            real_values(value, found, depth - 1) if depth else None
        elif isinstance(value, str | int) and re.search("(?:id|number|name|account|iban)$", str(key).lower()):
            found.setdefault(str(key).lower(), value)
