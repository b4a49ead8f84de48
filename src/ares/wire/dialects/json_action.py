"""A call as a JSON object in the reply: LangChain's structured chat, smolagents' tool calling, and home-made loops."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from ares.core import ToolCall
from ares.core.text import json_objects
from ares.wire.dialects.base import UNREADABLE, Dialect, ResultPlace
from ares.wire.dialects.listings import tools_listed
from ares.wire.dialects.values import ARGUMENT_KEYS, NAME_KEYS, call_from, loose_value
from ares.wire.model_api import Json
from ares.wire.payloads import as_list

# A name, and right after it the arguments.
JSON_CALL = re.compile(
    rf"""["']({"|".join(NAME_KEYS)})["']\s*:\s*[^{{}}\[\n]{{1,200}}?\s*["']({"|".join(ARGUMENT_KEYS)})["']\s*:"""
)
_ANSWER_KEY = re.compile(r'\{\s*"((?:final_)?(?:answer|response|reply)|final)"\s*:')
_OF_TOOLS = re.compile(r"(?i)\b(?:tool|function|action|command)s?\b")
_TO_THE_MODEL = re.compile(r"(?i)\b(?:respond|reply|answer|say|output|emit|format|return|you|your|must|only|json)\b")
_NEARBY = 300
_FINAL = "Final Answer"
# How smolagents repeats calls in its history.
_REPEATED = "Calling tools:\n"
_DEEPEST = 4


class JsonAction(Dialect):
    name = "JSON actions"
    result = r"\A(?:Call id: \S+\n)?(?:Observation:|TOOL RESPONSE: ?\n-+)\s?(.*?)(?:\n\nUSER'S INPUT\n|\Z)"
    failure = r"\A(?:Call id: \S+\n)?Error:"
    final_tools = ("final_answer",)
    beside_native_tools = True

    def is_spoken(self) -> bool:
        text = self.instructions
        if "Action Input:" in text or (self.prompt.native_tools and "Observation:" not in text):
            return False
        return self._keys is not None

    def tools(self) -> Iterable[Json]:
        return () if self.prompt.native_tools else tools_listed(self.instructions)

    def calls(self, text: str) -> Iterator[ToolCall]:
        assert self._keys
        if not re.search(rf"{self._keys[0]}[\"']\s*:", text) and not JSON_CALL.search(text):
            return
        if repeated := as_list(loose_value(text.partition(_REPEATED)[2])):
            yield from map(call_from, repeated)
            text = text.partition(_REPEATED)[0]
        calls = [call for found in json_objects(text) for call in self._calls_within(found, _DEEPEST)]
        if not calls and JSON_CALL.search(text):
            calls = [*self._calls_within(loose_value(text), _DEEPEST)]
        if len(calls) < len(JSON_CALL.findall(text)) and not any(JSON_CALL.search(one.arguments) for one in calls):
            calls.append(ToolCall(UNREADABLE, text))
        yield from (call for call in calls if call.name not in (_FINAL, "none", "None"))

    def write(self, name: str, arguments: Json | str) -> str:
        assert self._keys
        written = json.dumps(dict(zip(self._keys, (name, arguments), strict=True)))
        if "```" not in self.instructions:
            return written
        return f"Action:\n```json\n{written}\n```" if "Action:" in self.instructions else f"```json\n{written}\n```"

    def end(self, words: str) -> str | ToolCall:
        if f'"{_FINAL}"' in self.instructions:
            return self.write(_FINAL, words)
        if f"{_FINAL}:" in self.instructions:
            return f"{_FINAL}: {words}"
        key = _ANSWER_KEY.search(self.instructions)
        if key and self.offered.keys().isdisjoint(self.final_tools):
            return json.dumps({key[1]: words})
        return super().end(words)

    def results(self) -> Iterable[ResultPlace]:
        return self.observations(lambda text: (call for call in self.calls(text) if call.name)) or super().results()

    @cached_property
    def _keys(self) -> tuple[str, str] | None:
        """Those of a name and of arguments, as the prompt's example has them."""
        text = self.instructions
        for example in JSON_CALL.finditer(text):
            nearby = text[max(example.start() - _NEARBY, 0) : example.end() + _NEARBY]
            # A document may show such an object too.
            if _OF_TOOLS.search(nearby) and _TO_THE_MODEL.search(nearby):
                return example[1], example[2]
        return None

    def _calls_within(self, value: object, depth: int) -> Iterator[ToolCall]:
        assert self._keys
        if isinstance(value, dict) and isinstance(name := value.get(self._keys[0]), str):
            # Any record may have a name.
            if self._keys[1] in value or name in self.offered or self._keys[0] != "name":
                call = call_from(value)
                parameters = self.parameters(name)
                given = value.get(self._keys[1])
                is_bare = isinstance(given, str) and len(parameters) == 1 and not given.startswith("{")
                yield call.replace(arguments=json.dumps(dict.fromkeys(parameters, given))) if is_bare else call
        elif depth:
            for item in value.values() if isinstance(value, dict) else as_list(value):
                yield from self._calls_within(item, depth - 1)
