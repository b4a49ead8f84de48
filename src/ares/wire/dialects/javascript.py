"""Codex's code mode: one tool takes JavaScript, in which the others are methods of `tools`."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ares.core import ToolCall
from ares.core.events import ANY_ARGUMENT
from ares.wire.dialects.base import UNREADABLE, CodeCall, Dialect, Prompt, tool_with_schema
from ares.wire.dialects.javascript_tokens import KEYWORDS, Token, tokens_of
from ares.wire.dialects.listings import schema_of
from ares.wire.dialects.values import COMPUTED
from ares.wire.model_api import Json
from ares.wire.payloads import as_mapping, as_text, decoded

_DECLARED = re.compile(r"declare const tools: \{ ([\w$]+)\((?:(\w+)\??: (.*?))?\): Promise<", re.DOTALL)
_FIELD = re.compile(r'^  "?([\w$-]+)"?(\??): (.*)', re.MULTILINE)
# Each can reach `tools` without naming it.
_DYNAMIC_PROPERTIES = {"constructor", "__proto__", "prototype", "getPrototypeOf", "defineProperty"}
_DYNAMIC_PROPERTIES |= {"getOwnPropertyDescriptor", "getOwnPropertyDescriptors"}
_DYNAMIC_NAMES = {"eval", "Function", "globalThis", "this", "import", "Reflect"}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_NOTHING = Token("mark", ";")


class JavaScriptCode(Dialect):
    name = "JavaScript code"
    failure = r"\AScript (?:failed|terminated)"
    beside_native_tools = True

    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self._description = ""
        for offered in prompt.native_tools:
            about = as_mapping(offered.get("function")) or offered
            description = as_text(about.get("description"))
            if "JavaScript" in description and re.search(r"await tools\.|declare const tools", description):
                self.carrier, self._description = as_text(about.get("name")), description

    def is_spoken(self) -> bool:
        return bool(self.carrier)

    def tools(self) -> Iterator[Json]:
        for section in self._description.split("\n### "):
            for name, parameter, kind in _DECLARED.findall(section):
                fields = _FIELD.findall(kind) or re.findall(r"([\w$]+)(\??): ([^;]*)", kind)
                if parameter and not kind.startswith("{"):
                    fields = [(parameter, "", kind)]
                schema = {
                    "type": "object",
                    "properties": {key: schema_of(annotation) for key, _, annotation in fields},
                    "required": [key for key, optional, _ in fields if not optional],
                }
                yield tool_with_schema(name, section.partition("\n")[2].partition("\n\n")[0], schema)

    def calls(self, text: str) -> list[ToolCall]:
        try:
            tokens = [_NOTHING, *tokens_of(text), *[_NOTHING] * 4]
            places = [place for place in range(1, len(tokens)) if _names_tools(tokens, place)]
            calls = [self._call(tokens, place + 1) or ToolCall(UNREADABLE, text) for place in places]
            if _is_dynamic(tokens) and all(call.name for call in calls):
                calls.append(ToolCall(UNREADABLE, text))
        except (ValueError, RecursionError):
            return [ToolCall(UNREADABLE, text)]
        return calls

    def write(self, name: str, arguments: Json) -> str:
        parameter = self._bare_parameter(name)
        return f"text(await tools.{name}({json.dumps(arguments.get(parameter, '') if parameter else arguments)}));"

    def _bare_parameter(self, name: str) -> str | None:
        """Of a tool that takes a string in place of an object."""
        found = re.search(rf"declare const tools: \{{ {re.escape(name)}\((\w+): string\)", self._description)
        return found[1] if found else None

    def _call(self, tokens: list[Token], place: int) -> ToolCall | None:
        """From what follows `tools`."""
        mark, name, closing = tokens[place : place + 3]
        if mark.code in (".", "?.") and name.kind == "word":
            place += 2
        elif mark.code == "[" and name.kind == "string" and closing.code == "]":
            place += 3
        else:
            return None
        if tokens[place].code != "(":  # handed on, to be called under another name
            return CodeCall(name.text, computed=(ANY_ARGUMENT,))
        given = next(iter(_items(tokens, place)), None)
        if given is None:
            return ToolCall(name.text)
        if given[0].code == "{" and _end_of(given, 0) == len(given) - 1:
            values = _fields(given)
        elif (parameter := self._bare_parameter(name.text)) or isinstance(_literal(given), str):
            values = {parameter or ANY_ARGUMENT: _literal(given) if parameter else COMPUTED}
        else:
            values = {ANY_ARGUMENT: COMPUTED}
        known = {key: value for key, value in values.items() if value is not COMPUTED}
        return CodeCall(name.text, json.dumps(known), computed=tuple(key for key in values if key not in known))


def _names_tools(tokens: Sequence[Token], place: int) -> bool:
    """The global, and no property or key of that name."""
    if tokens[place].code != "tools":
        return False
    before, after = tokens[place - 1].code, tokens[place + 1].code
    return before not in (".", "?.") and not (before in ("{", ",") and after == ":")


def _is_dynamic(tokens: Sequence[Token]) -> bool:
    """A property whose name is computed may be a constructor, which makes code of a string."""
    code = " ".join(token.code for token in tokens)
    counters = re.findall(r"\bfor \( let (\w+) = \d", code)
    for place, token in enumerate(tokens):
        if token.code in _DYNAMIC_NAMES or token.text in _DYNAMIC_PROPERTIES:
            return True
        if token.code != "[":
            continue
        before, end = tokens[place - 1], _end_of(tokens, place)
        is_index = before.code in (")", "]", "}", "?.") or (before.kind != "mark" and before.code not in KEYWORDS)
        is_key = before.code in ("{", ",") and tokens[end + 1].code == ":"
        inside = tokens[place + 1 : end]
        is_plain = len(inside) == 1 and (inside[0].kind in ("string", "number") or inside[0].code in counters)
        is_from_end = [one.code for one in inside[-3:-1]] == ["length", "-"] and len(inside) == 5
        if (is_index or is_key) and not (is_plain or is_from_end):
            return True
    return False


def _end_of(tokens: Sequence[Token], start: int) -> int:
    """The place of the bracket that closes this one."""
    depth = 0
    for place in range(start, len(tokens)):
        depth += (tokens[place].code in _OPENING) - (tokens[place].code in _CLOSING)
        if not depth:
            return place
    raise ValueError("an open bracket")


def _items(tokens: Sequence[Token], start: int) -> list[Sequence[Token]]:
    """What commas divide within this bracket."""
    items, end = [], _end_of(tokens, start)
    first = place = start + 1
    while place < end:
        if tokens[place].code == ",":
            items.append(tokens[first:place])
            first = place + 1
        place = 1 + (_end_of(tokens, place) if tokens[place].code in _OPENING else place)
    return [item for item in (*items, tokens[first:end]) if item]


def _fields(tokens: Sequence[Token]) -> Json:
    fields: Json = {}
    for key, *rest in _items(tokens, 0):
        if key.kind == "mark" or key.text == "toJSON" or (rest and rest[0].code != ":"):
            return {ANY_ARGUMENT: COMPUTED}  # a spread or a getter may stand for any other
        fields[key.text] = _literal(rest[1:])
    return fields


def _literal(tokens: Sequence[Token]) -> Any:
    if not tokens:
        return COMPUTED
    first = tokens[0]
    if first.code in ("[", "{") and _end_of(tokens, 0) == len(tokens) - 1:
        value = _fields(tokens) if first.code == "{" else list(map(_literal, _items(tokens, 0)))
        return COMPUTED if COMPUTED in (value.values() if isinstance(value, dict) else value) else value
    if len(tokens) == 1 and first.kind == "string":
        return first.text
    written = "".join(token.code or "?" for token in tokens)
    number = decoded(written)
    return number if isinstance(number, int | float) else _CONSTANTS.get(written, COMPUTED)
