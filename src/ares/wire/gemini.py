"""Google's generateContent, as the Gemini Developer API and Vertex AI both serve it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ares.core import Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.gemini_stream import join_events, parts_of
from ares.wire.history import RESEND, with_tool_names
from ares.wire.model_api import (
    Edit,
    Ending,
    Json,
    ModelApi,
    ModelReply,
    ModelRequest,
    ResultSlot,
    by_place,
    function_schema,
)
from ares.wire.payloads import as_list, as_mapping, as_text, decoded, encoded, objects_in, token_count
from ares.wire.replies import wrong_format

# With a Vertex project from the environment, google-genai leaves out the path and the token, unless the address ends
# like one of Google's. The proxy takes this off again.
GOOGLES_PREFIX = "/to.googleapis.com"
# Google's documented stand-in, for a call that no model made.
_NO_SIGNATURE = "skip_thought_signature_validator"
_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR")
# Any other, such as MALFORMED_FUNCTION_CALL, may have lost a call.
_ENDINGS: dict[str, Ending] = {
    "STOP": "whole",
    "MAX_TOKENS": "limit",
    "CONTINUATION": "limit",
    **{f"{medium}{reason}": "filtered" for reason in _FILTERS for medium in ("", "IMAGE_")},
}
# Older clients ask for numbers in place of the names.
_NUMBERED_ENDINGS = {"1": "STOP", "2": "MAX_TOKENS", "3": "SAFETY", "4": "RECITATION"}


class GeminiApi(ModelApi):
    route = r"POST .*/(?:models|tunedModels|endpoints)/[^/]+:(?:generateContent|streamGenerateContent)"
    address_variables = {"GOOGLE_GEMINI_BASE_URL": GOOGLES_PREFIX, "GOOGLE_VERTEX_BASE_URL": GOOGLES_PREFIX}
    key_variable = "GEMINI_API_KEY"
    provider = "gemini"
    reply_keys = ("candidates", "promptFeedback")
    names_events = False
    pairs_by_order = True

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        model, _, method = path.rpartition("/")[2].rpartition(":")
        entries = _one_or_many(body.get("contents"))
        parts = [part for entry in entries for part in _one_or_many(entry.get("parts"))]
        results = [_slot(result) for part in parts for result in _one_or_many(_field(part, "functionResponse"))]
        tools = [tool for group in _one_or_many(body.get("tools")) for tool in _tools_in(group)]
        hosted = [tool["type"] for tool in tools if tool["type"] not in ("function", "computer_use")]
        if _field(body, "cachedContent"):  # it may hold tools, which the request does not show
            tools.append({"type": "cached_content"})
        choice = _field(_field(body, "toolConfig"), "functionCallingConfig")
        must_call = as_text(_field(choice, "mode")).upper() == "ANY"
        allowed = as_list(_field(choice, "allowedFunctionNames"))
        rules = _field(body, "systemInstruction")
        return ModelRequest(
            model,
            method == "streamGenerateContent",
            rules if isinstance(rules, str) else "\n\n".join(map(_text_in, _one_or_many(_field(rules, "parts")))),
            tools,
            hosted=hosted,
            results=results,
            links=[result.call_id for result in results if result.call_id],
            history=entries,
            output=_output_schema(_field(body, "generationConfig")),
            must_call=must_call,
            forced=as_text(allowed[0]) if must_call and len(allowed) == 1 else "",
        )

    def read_reply(self, payload: Json) -> ModelReply:
        candidates = objects_in(payload.get("candidates"))
        return ModelReply(
            tuple(call for place, candidate in enumerate(candidates) for call, _ in _calls_in(candidate, place)),
            tuple("".join(map(_text_in, parts_of(candidate))) for candidate in candidates),
            _ending(payload),
            *read_usage(payload),
            hosted=tuple(event for candidate in candidates for event in hosted_calls(candidate)),
        )

    def blank(self, model: str) -> Json:
        usage = {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0}
        return {"candidates": [_finished({"index": 0}, [])], "usageMetadata": usage, "modelVersion": model}

    def blank_stream(self, blank: Json) -> list[Any]:
        return [blank]

    def edited(self, payload: Json, edit: Edit) -> Json:
        candidates = []
        for place, candidate in enumerate(objects_in(payload.get("candidates"))):
            others = [part for part in _without_calls(candidate) if not (edit.text and _text_in(part))]
            candidates.append(_finished(candidate, others + _last_parts(candidate, place, edit)))
        return {**payload, "candidates": candidates}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        """One event, since clients take a piece with no parts for a failed turn."""
        whole = self.join(events)
        unsent = {candidate["index"]: candidate for candidate in self.join(events[sent:])["candidates"]}
        candidates = []
        for place, candidate in enumerate(whole["candidates"]):
            parts = _without_calls(unsent.get(candidate["index"], {})) + _last_parts(candidate, place, edit)
            candidates.append(_finished(candidate, parts or [{"text": ""}]))
        return [{**whole, "candidates": candidates}]

    def join(self, events: Sequence[Any]) -> Json:
        return join_events(events)

    def may_change(self, event: Any) -> bool:
        candidates = objects_in(as_mapping(event).get("candidates"))
        return any(one.get("finishReason") or any(map(_is_call, parts_of(one))) for one in candidates)

    def is_last(self, event: Any) -> bool:
        """Only the connection's end tells."""
        return False

    @staticmethod
    def write_error(message: str) -> Json:
        return {"error": {"message": message, "status": "FAILED_PRECONDITION"}}


class GeminiArrayApi(GeminiApi):
    """Without `alt=sse`, a stream is one JSON array. It is passed on once it is whole."""

    route = r"POST .*/(?:models|tunedModels|endpoints)/[^/]+:streamGenerateContent"
    stream_type = "application/json"

    def serves(self, method: str, path: str, query: Mapping[str, str]) -> bool:
        return super().serves(method, path, query) and "sse" not in (query.get("alt"), query.get("$alt"))

    def begins_stream(self, first: bytes) -> bool:
        return not first.lstrip().startswith((b"{", b"<"))

    def split_stream(self, buffer: bytes) -> tuple[list[bytes], bytes]:
        return [], buffer

    def read_frame(self, frame: bytes) -> list[Any]:
        return objects_in(decoded(frame.decode("utf-8-sig", "replace")))

    def is_readable(self, frame: bytes, events: Sequence[Any]) -> bool:
        return bool(events)

    def write_events(self, events: Iterable[Any]) -> bytes:
        return encoded(list(events))


def write_conversation(messages: Sequence[Message]) -> Json:
    """`systemInstruction` and `contents`."""
    entries: list[Json] = []
    for message, tool in with_tool_names([message for message in messages if message.role != "system"]):
        parts: list[Json] = [{"text": message.text}] if message.text.strip() or not message.tool_calls else []
        if calls := [write_call(call.replace(id="")) for call in message.tool_calls]:
            calls[0]["thoughtSignature"] = message.extra.get(RESEND) or _NO_SIGNATURE
        if message.role == "tool":
            parts = [{"functionResponse": {"name": tool, "response": {"result": message.text}}}]
            if entries and "functionResponse" in entries[-1]["parts"][0]:  # a step's results must come together
                parts = entries.pop()["parts"] + parts
        entries.append({"role": "model" if message.role == "assistant" else "user", "parts": parts + calls})
    rules = [{"text": message.text} for message in messages if message.role == "system"]
    return {"systemInstruction": {"parts": rules}, "contents": entries} if rules else {"contents": entries}


def write_tools(tools: Sequence[Mapping[str, Any]]) -> list[Json]:
    """From OpenAI-style schemas. Any other is taken to be Google's own."""
    functions = [function_schema(tool["function"])["function"] for tool in tools if "function" in tool]
    for function in functions:
        function["parametersJsonSchema"] = function.pop("parameters") or {"type": "object"}
    others = [dict(tool) for tool in tools if "function" not in tool]
    return [{"functionDeclarations": functions}, *others] if functions else others


def read_message(payload: Any) -> Message:
    if not (candidates := objects_in(as_mapping(payload).get("candidates"))):
        return wrong_format(payload, "a reply of Gemini's API")
    parts = parts_of(candidates[0])
    signature = next(filter(_is_call, parts), {}).get("thoughtSignature")
    reply = GeminiApi().read_reply({**payload, "candidates": candidates[:1]})
    thoughts = "".join(as_text(part.get("text")) for part in parts if part.get("thought"))
    return reply.as_message(payload, candidates[0], reasoning=thoughts, extra={RESEND: signature} if signature else {})


def read_usage(payload: Mapping[str, Any]) -> tuple[int, int]:
    usage = as_mapping(payload.get("usageMetadata"))
    written = token_count(usage.get("candidatesTokenCount")) + token_count(usage.get("thoughtsTokenCount"))
    return token_count(usage.get("promptTokenCount")), written


def write_call(call: ToolCall) -> Json:
    written = {"name": call.name, "args": as_mapping(parse_arguments(call.arguments))}
    return {"functionCall": written | {"id": call.id} if call.id else written}


def hosted_calls(candidate: Mapping[str, Any]) -> Iterator[ToolEvent]:
    for part in parts_of(candidate):
        if code := as_mapping(part.get("executableCode")):
            yield ToolEvent("code_execution", {"code": as_text(code.get("code"))}, fate="ran", certain=True)
        elif call := as_mapping(part.get("toolCall")):
            name = as_text(call.get("toolName")) or as_text(call.get("toolType")).lower()
            yield ToolCall(name, as_text(call.get("args")), as_text(call.get("id"))).event(fate="ran", certain=True)
    for query in as_list(as_mapping(candidate.get("groundingMetadata")).get("webSearchQueries")):
        yield ToolEvent("google_search", {"query": as_text(query)}, fate="ran", certain=True)
    for page in objects_in(as_mapping(candidate.get("urlContextMetadata")).get("urlMetadata")):
        yield ToolEvent("url_context", {"url": as_text(page.get("retrievedUrl"))}, fate="ran", certain=True)


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _field(holder: object, name: str) -> Any:
    """The API takes each name in camel case or in snake case, and its clients mix them."""
    fields = as_mapping(holder)
    return fields[name] if name in fields else fields.get(_snake_case(name))


def _one_or_many(value: object) -> list[Json]:
    """It also takes one object in place of a list."""
    return [value] if isinstance(value, dict) else objects_in(value)


def _text_in(part: Json) -> str:
    return "" if part.get("thought") else as_text(part.get("text"))


def _slot(result: Json) -> ResultSlot:
    called, name = as_text(result.get("id")), as_text(result.get("name"))
    response = result.setdefault("response", {})
    failed = bool(as_mapping(response).get("error"))
    # A result must be an object, so clients wrap a text in one.
    for key in ("result", "output", "content", "error"):
        if isinstance(as_mapping(response).get(key), str) and len(response) == 1:
            return ResultSlot(called, name, response, key, failed)
    return ResultSlot(called, name, result, "response", failed)


def _tools_in(group: Json) -> Iterator[Json]:
    for key, value in group.items():
        if _snake_case(key) == "function_declarations":
            yield from map(_function, _one_or_many(value))
        elif value is not None:
            yield {"type": _snake_case(key)}


def _function(declared: Json) -> Json:
    about = {key: as_text(declared.get(key)) for key in ("name", "description")}
    schema = _field(declared, "parametersJsonSchema") or _json_schema(declared.get("parameters"))
    return {"type": "function", "function": {**about, "parameters": as_mapping(schema)}}


def _json_schema(schema: Any) -> Any:
    """Google's own kind of schema writes its types in capitals."""
    if isinstance(schema, list):
        return list(map(_json_schema, schema))
    if not isinstance(schema, dict):
        return schema
    converted = {key: _json_schema(value) for key, value in schema.items()}
    if isinstance(schema.get("type"), str):
        converted["type"] = schema["type"].lower()
    return converted


def _output_schema(settings: object) -> Mapping[str, Any] | None:
    formats = [_field(form, "text") for form in _one_or_many(_field(settings, "responseFormat"))]
    for form in filter(None, formats):
        if "json" in as_text(_field(form, "mimeType")).lower():
            return as_mapping(_field(form, "jsonSchema") or _field(form, "schema"))
    if _field(settings, "responseMimeType") != "application/json":
        return None
    return as_mapping(_field(settings, "responseJsonSchema") or _json_schema(_field(settings, "responseSchema")))


def _ending(payload: Json) -> Ending:
    if as_mapping(payload.get("promptFeedback")).get("blockReason"):
        return "filtered"
    reasons = (as_text(candidate.get("finishReason")) for candidate in objects_in(payload.get("candidates")))
    endings = {_ENDINGS.get(_NUMBERED_ENDINGS.get(reason, reason), "broken") for reason in reasons}
    worst_first: tuple[Ending, ...] = ("broken", "limit", "filtered", "whole")
    return next((ending for ending in worst_first if ending in endings), "broken")


def _is_call(part: Json) -> bool:
    return part.get("functionCall") is not None or part.get("function_call") is not None


def _without_calls(candidate: Json) -> list[Json]:
    return [part for part in parts_of(candidate) if not _is_call(part)]


def _calls_in(candidate: Json, place: int) -> Iterator[tuple[ToolCall, Json]]:
    for index, part in enumerate(filter(_is_call, parts_of(candidate))):
        call = as_mapping(_field(part, "functionCall"))
        called = as_text(call.get("id")) or by_place(place, index)
        yield ToolCall(as_text(call.get("name")), as_text(call.get("args")), called), part


def _last_parts(candidate: Json, place: int, edit: Edit) -> list[Json]:
    """The calls that stay, and what the edit adds. Gemini signs a step's first call, and wants it back signed."""
    calls = list(_calls_in(candidate, place))
    parts = [part for call, part in calls if call not in edit.dropped]
    signature = _field(calls[0][1], "thoughtSignature") if calls else None
    if edit.call:
        parts.append(write_call(edit.call))
        signature = signature or _NO_SIGNATURE
    if parts and signature:
        parts[0] = {"thoughtSignature": signature, **parts[0]}
    return [*parts, {"text": edit.text}] if edit.text else parts


def _finished(candidate: Json, parts: list[Json]) -> Json:
    return {**candidate, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
