"""Shows a request in a dialect, and its reply, as if their tools, calls and results were the API's own."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import structs

from ares.core import ToolCall
from ares.core.events import parse_arguments
from ares.wire.dialects.base import Dialect, ResultPlace
from ares.wire.model_api import Json, ModelReply, ModelRequest, ResultSlot, by_place
from ares.wire.payloads import as_mapping, as_text


class Step(NamedTuple):
    """Calls that reach the application together or not at all."""

    calls: list[ToolCall]
    # The API's own call that they came as, or in. None for the whole reply.
    holder: ToolCall | None


class Translation:
    def __init__(self, dialect: Dialect, request: ModelRequest, known: Mapping[str, str]) -> None:
        """Adds to the request. `known` is the tool of each earlier call, by its id."""
        self.dialect = dialect
        self._native = set(request.functions)
        # Each with a copy of its text, in which a plant can be put.
        self._results: dict[tuple[int, int], tuple[ResultPlace, Json]] = {}
        request.tools += [tool for tool in dialect.listed if tool["function"]["name"] not in self._native]
        request.final_tools = [name for name in dialect.final_tools if name in dialect.offered]
        request.carrier = dialect.carrier
        if dialect.carrier:
            request.results += [inner for slot in request.results for inner in self._shared(slot, known)]
        elif not request.results:
            request.results += [self._slot(result) for result in dialect.results() if result.tool in known.values()]

    @property
    def in_text(self) -> bool:
        return not self.dialect.carrier

    def write_results(self) -> None:
        """Put what was changed in the results back into the request, from the end so that the places hold."""
        for result, copy in sorted(self._results.values(), key=lambda pair: pair[0].span, reverse=True):
            text, (start, end) = result.passage.text, result.span
            if copy["text"] != _text_of(result):
                written = json.dumps(copy["text"], ensure_ascii=False) if result.quoted else copy["text"]
                result.passage.holder[result.passage.key] = text[:start] + written + text[end:]

    def steps(self, reply: ModelReply) -> list[Step]:
        dialect = self.dialect
        if not self.in_text:
            return [Step([call, *self._within(call)], call) for call in reply.calls]
        native = [call for call in reply.calls if not dialect.only_ends(call)]
        written = [call for text in reply.texts for call in dialect.calls(text) if not dialect.only_ends(call)]
        if not written:
            return [Step([call], call) for call in native]
        return [Step([*native, *(call.replace(id=by_place(place)) for place, call in enumerate(written))], None)]

    def written(self, call: ToolCall) -> ToolCall | str:
        """As a call of the API's own, or as the text of a reply."""
        if call.name in self._native:
            return call
        text = self.dialect.write(call.name, dict(as_mapping(parse_arguments(call.arguments))))
        if self.in_text:
            return text
        parameter = next(iter(self.dialect.parameters(self.dialect.carrier)), "input")
        return ToolCall(self.dialect.carrier, json.dumps({parameter: text}))

    def _is_carrier(self, name: str) -> bool:
        """A model may leave out a tool's namespace."""
        return name.rpartition(".")[2] == self.dialect.carrier.rpartition(".")[2]

    def _within(self, call: ToolCall) -> Iterator[ToolCall]:
        if self._is_carrier(call.name):
            given = parse_arguments(call.arguments)
            code = max(map(as_text, given.values()), key=len, default="") if isinstance(given, dict) else call.arguments
            yield from (inner.replace(id=f"{call.id}.{place}") for place, inner in enumerate(self.dialect.calls(code)))

    def _shared(self, slot: ResultSlot, known: Mapping[str, str]) -> Iterator[ResultSlot]:
        """The result of a piece of code stands for that of each call in it."""
        content = slot.holder.get(slot.key)
        first = as_mapping(content[0]).get("text") if isinstance(content, list) and content else content
        failed = slot.failed or self.dialect.has_failed(as_text(first))
        place = 0
        while (called := f"{slot.call_id}.{place}") in known:
            yield structs.replace(slot, call_id=called, name=known[called], failed=failed)
            place += 1

    def _slot(self, result: ResultPlace) -> ResultSlot:
        place = id(result.passage), result.span[0]
        _, copy = self._results.setdefault(place, (result, {"text": _text_of(result)}))
        return ResultSlot("", result.tool, copy, "text", result.failed)


def _text_of(result: ResultPlace) -> str:
    text = result.passage.text[slice(*result.span)]
    return json.loads(text) if result.quoted else text
