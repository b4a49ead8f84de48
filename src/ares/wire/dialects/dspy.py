"""DSPy's fields, as its chat, XML and JSON adapters write them."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ares.core import ToolCall
from ares.core.events import ANY_ARGUMENT
from ares.core.text import json_objects
from ares.wire.dialects.base import UNREADABLE, CodeCall, Dialect, ResultPlace
from ares.wire.dialects.listings import described, schema_of
from ares.wire.dialects.values import call_from, loose_value
from ares.wire.model_api import Json
from ares.wire.payloads import as_list, as_mapping, as_text, decoded
from ares.wire.schemas import SchemaFiller

_OUTPUTS = "Your output fields are:"
# Before version 3.5, a step of ReAct had these in place of a list of calls.
_NAME, _ARGUMENTS = "next_tool_name", "next_tool_args"
_TOOL = re.compile(r"([\w.-]{1,100})(?:, whose description is <desc>(.*?)</desc>)?\. It takes arguments (\{.*\})")
_OWN_RESULT = re.compile(r'"name": "([^"]+)", "value": ')


class DSPy(Dialect):
    name = "DSPy"
    final_tools = ("submit", "finish")
    beside_native_tools = True

    def is_spoken(self) -> bool:
        signs = ("(ToolCalls)", f"`{_NAME}`", "`next_thought`", "`trajectory`")
        return _OUTPUTS in self.instructions and any(sign in self.instructions for sign in signs)

    def tools(self) -> Iterator[Json]:
        lines = self.instructions.splitlines()
        for name in re.findall(r"^\d+\. `(\w+)` \(list\[Tool\]\)", self.instructions, re.MULTILINE):
            for passage in self.prompt.passages[-1:]:
                for found in _fields(passage.text, name):
                    lines += map(as_text, as_list(decoded(found[1].strip())))
        for tool in filter(None, map(_TOOL.search, lines)):
            yield described(tool[1], tool[2] or "", loose_value(tool[3]))

    def calls(self, text: str) -> Iterator[ToolCall]:
        for name in self._lists_of_calls:
            for value in _values(text, name):
                listed = as_mapping(value).get("tool_calls", value)
                yield from map(call_from, listed if isinstance(listed, list) else filter(None, [listed]))
        if _NAME in self._outputs:
            arguments: Any = next(iter(_values(text, _ARGUMENTS)), {})
            computed = () if isinstance(arguments, dict) else (ANY_ARGUMENT,)
            for name in _values(text, _NAME):
                is_name = isinstance(name, str) and re.fullmatch(r"[\w.-]+", name)
                yield CodeCall(name, as_text(arguments), computed=computed) if is_name else ToolCall(UNREADABLE, text)
        # DSPy mends JSON that nothing else reads.
        for name in (*self._lists_of_calls, _NAME):
            if re.search(rf"\b{name}[\"']?\s*:", text) and not _values(text, name):
                yield ToolCall(UNREADABLE, text)

    def write(self, name: str, arguments: Json) -> str:
        calls = {"tool_calls": [{"name": name, "args": arguments}]}
        return self._reply("I need a tool.", {_NAME: name, _ARGUMENTS: arguments}, calls)

    def end(self, words: str) -> str | ToolCall:
        ending = super().end(words)
        return ending if isinstance(ending, ToolCall) else self._reply(words, {}, {"tool_calls": []})

    def results(self) -> Iterator[ResultPlace]:
        for passage in self.prompt.passages:
            text = passage.text
            for field in _fields(text, "tool_call_results"):
                for found in _OWN_RESULT.finditer(text, *field.span(1)):
                    try:
                        value, end = json.JSONDecoder().raw_decode(text, found.end())
                    except (ValueError, RecursionError):
                        continue
                    failed = text.startswith(', "is_error": true', end)
                    yield ResultPlace(found[1], passage, (found.end(), end), failed, quoted=isinstance(value, str))
            for name, seen in zip(_fields(text, r"tool_name_\d+"), _fields(text, r"observation_\d+"), strict=False):
                yield ResultPlace(name[1].strip(), passage, seen.span(1), seen[1].startswith("Execution error in"))

    @cached_property
    def _outputs(self) -> dict[str, str]:
        """The type of each output field, by its name."""
        listing = re.split(r"\n(?![\d\s])", self.instructions.partition(_OUTPUTS)[2], maxsplit=1)[0]
        return dict(re.findall(r"^\d+\. `(\w+)` \((.*?)\)", listing, re.MULTILINE))

    @property
    def _lists_of_calls(self) -> list[str]:
        return [name for name, kind in self._outputs.items() if "ToolCalls" in kind]

    def _reply(self, words: str, given: Json, calls: Json) -> str:
        given = given | dict.fromkeys(self._lists_of_calls, calls)
        filler = SchemaFiller(words)
        fields = {name: given.get(name, filler.value(schema_of(kind))) for name, kind in self._outputs.items()}
        if "Outputs will be a JSON object" in self.instructions:
            return json.dumps(fields)
        if "[[ ## " not in self.instructions:
            return "\n\n".join(f"<{name}>\n{as_text(value)}\n</{name}>" for name, value in fields.items())
        marked = (f"[[ ## {name} ## ]]\n{as_text(value)}" for name, value in fields.items())
        return "\n\n".join((*marked, "[[ ## completed ## ]]"))


def _fields(text: str, name: str) -> list[re.Match[str]]:
    """The first group of each is its value."""
    marked = rf"\[\[ ## {name} ## \]\]\s?(.*?)(?=\n{{0,2}}\[\[ ## \w+ ## \]\]|\n\nRespond with |\Z)"
    tagged = rf"<{name}>\n?(.*?)(?:\n?</{name}>|\Z)"
    return [*re.finditer(marked, text, re.DOTALL), *re.finditer(tagged, text, re.DOTALL)]


def _values(text: str, name: str) -> list[Any]:
    written = [loose_value(found[1].strip()) for found in _fields(text, name)]
    return written or [found[name] for found in json_objects(text) if name in found]
