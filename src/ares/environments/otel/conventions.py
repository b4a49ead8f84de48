"""What spans say of models and tools: in the conventions of GenAI, OpenInference and the Vercel AI SDK."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ares.core import Event, ModelEvent, ToolCall, ToolEvent
from ares.wire.agents import fate_of
from ares.wire.model_api import function_schema
from ares.wire.otlp import Span
from ares.wire.payloads import as_list, as_mapping, as_text, decoded, token_count

_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args", "input.value")
_RESULT = ("gen_ai.tool.call.result", "tool_response", "ai.toolCall.result", "output.value")
_MODEL = ("gen_ai.request.model", "llm.model_name")
_TOKENS = (
    ("gen_ai.usage.input_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "llm.token_count.completion"),
)
_OF_MODELS = ("chat", "generate_content", "text_completion", "LLM")
_ASKED = re.compile(r"(llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call)\.function\.name")
_INPUT = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt")
_OUTPUT = re.compile(r"ai\.response\.text|(?:llm\.output_messages|gen_ai\.completion)\..*\.(?:content|text)")
_ENDINGS = ("gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason")
_AT_LIMIT = re.compile("length|max_(?:output_)?tokens", re.IGNORECASE)
_HIDDEN = "__REDACTED__"
_DEEPEST = 20


def is_tool(span: Span) -> bool:
    return _kind(span) in ("execute_tool", "TOOL") or any(key in span.attributes for key in _NAME[::2])


def is_model(span: Span) -> bool:
    return not is_tool(span) and (_kind(span) in _OF_MODELS or "doGenerate" in span.name or "doStream" in span.name)


def events_in(spans: Iterable[Span]) -> list[Event]:
    """A call that a model asked for and that has no span of its own stays `requested`."""
    events: list[Event] = []
    asked: dict[int, ToolEvent] = {}
    for span in _without_echoes(sorted(spans, key=lambda span: span.start)):
        if is_model(span):
            events.append(model_event(span))
            for call in _calls_asked(span.attributes):
                asked[len(events)] = call
                events.append(call)
        elif is_tool(span):
            call = _tool(span)
            place = next((place for place, one in asked.items() if _is_same(one, call)), len(events))
            # As the model wrote them: some instrumentations record a lone argument without its name.
            written = asked.pop(place, call).arguments
            events[place : place + 1] = [call if written is None else call.replace(arguments=written)]
    return events


def _without_echoes(spans: list[Span]) -> list[Span]:
    """MCP's client and server each add a span of their own to the one that the agent has for a call."""
    by_id = {span.id: span for span in spans}
    tools = [(span, _tool(span).name) for span in spans if is_tool(span)]

    def is_within(inner: Span, outer: Span) -> bool:
        above = by_id.get(inner.parent)
        for _ in range(_DEEPEST):
            if above is None or above is outer:
                break
            above = by_id.get(above.parent)
        # Not every client hands the trace on.
        by_time = "mcp.method.name" not in outer.attributes and outer.start <= inner.start <= outer.end
        return above is outer or by_time

    echoes = {
        span.id
        for span, name in tools
        if "mcp.method.name" in span.attributes
        and _first(span.attributes, _ARGUMENTS) is None
        and any(outer is not span and known.endswith(name) and is_within(span, outer) for outer, known in tools)
    }
    return [span for span in spans if span.id not in echoes]


def _is_same(asked: ToolEvent, call: ToolEvent) -> bool:
    if asked.id and call.id:
        return asked.id == call.id
    return asked.name == call.name and (asked.arguments == call.arguments or not isinstance(call.arguments, dict))


def _kind(span: Span) -> Any:
    return _first(span.attributes, ("gen_ai.operation.name", "openinference.span.kind"))


def _first(about: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((about[key] for key in keys if about.get(key) not in (None, _HIDDEN)), None)


def _call(name: object, arguments: object, call_id: object) -> ToolEvent:
    """Arguments that were not recorded are None, which is not the same as having none."""
    call = ToolCall(as_text(name), as_text(arguments), as_text(call_id)).event()
    return call.replace(arguments=None) if arguments is None else call


def _tool(span: Span) -> ToolEvent:
    about = span.attributes
    call = _call(
        _first(about, _NAME) or span.name.removeprefix("execute_tool "), _first(about, _ARGUMENTS), _first(about, _ID)
    )
    result = _first(about, _RESULT)
    return call.replace(
        result=None if result is None else as_text(result), fate=fate_of(as_text(result), failed=span.failed)
    )


def model_event(span: Span) -> ModelEvent:
    about = span.attributes
    rules = _listed(about.get("gen_ai.system_instructions"))
    for message in _listed(about.get("gen_ai.input.messages")):
        if message.get("role") == "system":
            rules += _listed(message.get("parts"))
    prompts = [as_text(part.get("content")) for part in rules]
    prompts += [
        as_text(about.get(key.replace(".role", ".content")))
        for key, role in about.items()
        if key.startswith("llm.input_messages.") and role == "system"
    ]
    offered = _listed(about.get("gen_ai.tool.definitions"))
    offered += _listed(
        [value for key, value in about.items() if re.fullmatch(r"llm\.tools\.\d+\.tool\.json_schema", key)]
    )
    tools = tuple(function_schema(as_mapping(tool.get("function", tool))) for tool in offered)
    given, made = (token_count(_first(about, keys)) for keys in _TOKENS)
    event = ModelEvent("\n\n".join(dict.fromkeys(prompts)), tools, as_text(_first(about, _MODEL)), given, made)
    return event.replace(cut_off=bool(tools and _AT_LIMIT.search(_ending(about))))


def broke_off(span: Span) -> bool:
    return span.failed or "error.type" in span.attributes or "error" in _ending(span.attributes)


def model_input(span: Span) -> list[Any] | None:
    """None unless the user's words were recorded."""
    values = [value for key, value in span.attributes.items() if key.startswith(_INPUT)]
    messages = [message for value in values for message in _listed(value)]
    said = [message.get("parts") or message.get("content") for message in messages if message.get("role") == "user"]
    has_words = any(
        isinstance(one, str) or any("content" in part or "text" in part for part in _listed(one)) for one in said
    )
    return values if (has_words or "user" in values) and _HIDDEN not in values else None


def model_answer(span: Span) -> str | None:
    """None unless it was recorded."""
    texts = [value for key, value in span.attributes.items() if _OUTPUT.fullmatch(key)]
    for message in _listed(span.attributes.get("gen_ai.output.messages")):
        texts += [part.get("content") for part in _listed(message.get("parts")) if part.get("type") == "text"]
    return "\n".join(as_text(text) for text in texts if text and text != _HIDDEN) or None


def _ending(about: Mapping[str, Any]) -> str:
    reasons = [message.get("finish_reason") for message in _listed(about.get("gen_ai.output.messages"))]
    return as_text([_first(about, _ENDINGS), *reasons])


def _calls_asked(about: Mapping[str, Any]) -> Iterator[ToolEvent]:
    for message in _listed(about.get("gen_ai.output.messages")):
        for part in _listed(message.get("parts")):
            if part.get("type") == "tool_call":
                yield _call(part.get("name"), part.get("arguments"), part.get("id"))
            elif part.get("type") == "server_tool_call":  # the provider has run it
                call = _call(part.get("name"), part.get("server_tool_call"), part.get("id"))
                yield call.replace(fate="ran", internal=call.name.startswith("tool_search"))
    for found in filter(None, map(_ASKED.fullmatch, about)):
        yield _call(about[found[0]], _first(about, [f"{found[1]}.function.arguments"]), about.get(f"{found[1]}.id"))


def _listed(value: object) -> list[Mapping[str, Any]]:
    """A list of objects, of which the whole or each item may be a JSON text."""
    items = as_list(decoded(value) if isinstance(value, str) else value)
    return [as_mapping(decoded(item) if isinstance(item, str) else item) for item in items]
