"""What a dialect is given, and what it has to say."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, ClassVar, NamedTuple

from ares.core import ToolCall, ToolEvent
from ares.wire.model_api import Json
from ares.wire.payloads import as_mapping
from ares.wire.schemas import example

# The name of what looks like a call, and cannot be read. It is never held.
UNREADABLE = ""
_OBSERVATION = re.compile(r"\nObservation[ \d]{0,4}: ?(.*?)(?=\n+(?:Thought|Action)[ \d]{0,4}:|\Z)", re.DOTALL)


@dataclass(eq=False)
class Passage:
    """One text of the conversation. It stands at `holder[key]` in the request."""

    by_model: bool
    holder: Json
    key: str

    @property
    def text(self) -> str:
        return str(self.holder[self.key])


class Prompt(NamedTuple):
    """A request, whatever its API."""

    # What the application tells its model, without what its user said.
    instructions: str
    # All but the system prompt and the API's own calls and results.
    passages: Sequence[Passage]
    # Those that are offered in the API's own way.
    native_tools: Sequence[Json]


class ResultPlace(NamedTuple):
    """Where a tool's result stands."""

    tool: str
    passage: Passage
    span: tuple[int, int]
    failed: bool = False
    # It is written as a JSON string.
    quoted: bool = False


class CodeCall(ToolCall, frozen=True):
    # As in `ToolEvent`.
    computed: tuple[str, ...] = ()

    def event(self, **fields: Any) -> ToolEvent:
        return super().event(computed=self.computed, **fields)


class Dialect(ABC):
    """One way of writing calls. An instance serves one request, and its reply."""

    name: ClassVar[str]
    # A regular expression whose first group is a result. By default, the whole message that follows a call is one.
    result: ClassVar[str] = ""
    # The same, for a message that reports a failure.
    failure: ClassVar[str] = ""
    # The names that a tool may have whose call gives the answer, and so ends the turn.
    final_tools: ClassVar[tuple[str, ...]] = ()
    # Whether a request that offers tools in its API's own way can be in this dialect too.
    beside_native_tools: ClassVar[bool] = False
    # The API's own tool in whose input the calls stand. By default they are in the reply's text.
    carrier: str = ""

    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self.instructions = prompt.instructions

    @abstractmethod
    def is_spoken(self) -> bool:
        """Whether the request asks for calls in this form."""

    @abstractmethod
    def tools(self) -> Iterable[Json]:
        """Those on offer, each made by `tool`."""

    @abstractmethod
    def calls(self, text: str) -> Iterable[ToolCall]:
        """All that the application could take for a call in a model's text."""

    @abstractmethod
    def write(self, name: str, arguments: Json) -> str:
        """A reply that makes this call."""

    def end(self, words: str) -> str | ToolCall:
        """A reply, or a call, that gives these words as the answer and ends the agent's loop."""
        for name in self.final_tools:
            if name in self.offered:
                schema = self.offered[name]
                arguments = example({"required": list(self.parameters(name)), **schema, "type": "object"}, words)
                return ToolCall(name, json.dumps(arguments))
        return words

    def only_ends(self, call: ToolCall) -> bool:
        """Whether this call of a real tool does nothing but end the turn."""
        return False

    def results(self) -> Iterable[ResultPlace]:
        """Results answer calls in order. The last also stands for the calls that are left, as after a block of code."""
        messages = [list(group) for _, group in groupby(self.prompt.passages, lambda passage: passage.by_model)]
        for asked, answers in pairwise(messages):
            if not asked[0].by_model:
                continue
            places = [
                (passage, found.span(1))
                for passage in (answers if self.result else ())
                for found in re.finditer(self.result, passage.text, re.DOTALL)
            ] or [(answers[0], (0, len(answers[0].text)))]
            for number, call in enumerate(self.calls("\n".join(passage.text for passage in asked))):
                passage, span = places[min(number, len(places) - 1)]
                yield ResultPlace(call.name, passage, span, self.has_failed(passage.text))

    def observations(self, calls_in: Callable[[str], Iterable[ToolCall]]) -> list[ResultPlace]:
        """The results that stand in one text with their calls: in LangChain's prompt, or CrewAI's copy of a reply."""
        results = []
        for passage in self.prompt.passages:
            start = 0
            for found in _OBSERVATION.finditer(passage.text):
                for call in list(calls_in(passage.text[start : found.start()]))[-1:]:
                    if call.name in self.offered or not self.offered:
                        results.append(ResultPlace(call.name, passage, found.span(1)))
                start = found.end()
        return results

    def has_failed(self, message: str) -> bool:
        return bool(self.failure and re.search(self.failure, message))

    @cached_property
    def listed(self) -> list[Json]:
        return list({schema["function"]["name"]: schema for schema in self.tools()}.values())

    @cached_property
    def offered(self) -> dict[str, Json]:
        """By a tool's name, the schema of its arguments."""
        functions = (as_mapping(schema.get("function")) for schema in (*self.listed, *self.prompt.native_tools))
        return {function["name"]: function["parameters"] for function in functions if function}

    def parameters(self, name: str) -> Mapping[str, Any]:
        """The schema of each of a tool's arguments, in order."""
        return as_mapping(as_mapping(self.offered.get(name)).get("properties"))


def tool(name: str, description: str = "", parameters: Iterable[str] | Mapping[str, Any] = ()) -> Json:
    """`parameters` are the names of its arguments, or the JSON Schema of each by its name."""
    if not isinstance(parameters, Mapping):
        parameters = {parameter: {"type": "string"} for parameter in parameters}
    return tool_with_schema(name, description, {"type": "object", "properties": dict(parameters)})


def tool_with_schema(name: str, description: str, schema: Mapping[str, Any]) -> Json:
    return {"type": "function", "function": {"name": name, "description": description.strip(), "parameters": schema}}
