"""Amazon Bedrock's Converse API."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ares.core import CallError, Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.event_stream import BedrockApi
from ares.wire.history import RESEND, well_formed
from ares.wire.model_api import Edit, Ending, Json, ModelReply, ModelRequest, ResultSlot, function_schema
from ares.wire.payloads import as_mapping, as_text, decoded, objects_in, text_of, token_count
from ares.wire.replies import wrong_format

# Any other, such as malformed_tool_use, may have lost a call.
_ENDINGS: dict[str, Ending] = {
    "end_turn": "whole",
    "tool_use": "whole",
    "stop_sequence": "whole",
    "max_tokens": "limit",
    "model_context_window_exceeded": "limit",
    "guardrail_intervened": "filtered",
    "content_filtered": "filtered",
    "refusal": "filtered",
}
_INDEX = "contentBlockIndex"


class ConverseApi(BedrockApi):
    route = r"POST .*/model/.+/converse(?:-stream)?"
    # Not AWS_ENDPOINT_URL, which would move every service.
    address_variables = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "", "AWS_BEDROCK_RUNTIME_ENDPOINT": ""}
    reply_keys = ("stopReason",)

    def read_request(self, body: Json, path: str = "") -> ModelRequest:
        model, _, method = path.partition("/model/")[2].rpartition("/")
        entries = objects_in(body.get("messages"))
        names: dict[str, str] = {}
        results = []
        for block in (block for entry in entries for block in objects_in(entry.get("content"))):
            if is_call(block):
                call = read_call(block)
                names[call.id] = call.name
            elif isinstance(result := block.get("toolResult"), dict):
                called = as_text(result.get("toolUseId"))
                failed = result.get("status") == "error"
                results.append(ResultSlot(called, names.get(called, ""), result, "content", failed, text_type=""))
        config = as_mapping(body.get("toolConfig"))
        offered = objects_in(config.get("tools"))
        hosted = [as_text(as_mapping(tool["systemTool"]).get("name")) for tool in offered if "systemTool" in tool]
        functions = [_function(as_mapping(tool["toolSpec"])) for tool in offered if "toolSpec" in tool]
        choice = as_mapping(config.get("toolChoice"))
        rules = [body.get("system"), *(entry.get("content") for entry in entries if entry.get("role") == "system")]
        return ModelRequest(
            model,
            method == "converse-stream",
            "\n\n".join(as_text(block["text"]) for rule in rules for block in objects_in(rule) if "text" in block),
            [*functions, *({"type": kind} for kind in hosted)],
            hosted=hosted,
            results=results,
            links=[*names],
            history=entries,
            output=_output_schema(body),
            must_call="any" in choice or "tool" in choice,
            forced=as_text(as_mapping(choice.get("tool")).get("name")),
        )

    def read_reply(self, payload: Json) -> ModelReply:
        blocks, usage = blocks_in(payload), as_mapping(payload.get("usage"))
        inputs = (usage.get(key) for key in ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"))
        return ModelReply(
            tuple(map(read_call, filter(is_call, blocks))),
            ("".join(map(_text_in, blocks)),),
            _ENDINGS.get(as_text(payload.get("stopReason")), "broken"),
            sum(map(token_count, inputs)),
            token_count(usage.get("outputTokens")),
            hosted=tuple(_hosted_calls(blocks)),
        )

    def blank(self, model: str) -> Json:
        usage = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}
        return {"output": _output([]), "stopReason": "end_turn", "usage": usage, "metrics": {"latencyMs": 0}}

    def blank_stream(self, blank: Json) -> list[Any]:
        return [
            {"messageStart": {"role": "assistant"}},
            {"messageStop": {"stopReason": "end_turn"}},
            {"metadata": {"usage": blank["usage"], "metrics": blank["metrics"]}},
        ]

    def edited(self, payload: Json, edit: Edit) -> Json:
        kept = [one for one in blocks_in(payload) if not (_is_dropped(one, edit) or (edit.text and "text" in one))]
        content = [*kept, *_added(edit)]
        ending = "tool_use" if any(map(is_call, content)) else "end_turn"
        return {**payload, "output": _output(content), "stopReason": ending}

    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        """Clients use a block's index as its place in a list, so those that stay are numbered anew."""
        blocks = _blocks_by_index(events)
        kept = [index for index, block in blocks.items() if not _is_dropped(block, edit)]
        first = min(blocks, default=0)
        places = {index: place for place, index in enumerate(kept, first)}
        edited: list[Json] = []
        for kind, fields in _each(events[sent:]):
            if kind == "messageStop":
                edited += (one for block in _added(edit) for one in _block_events(block, first + len(kept)))
                edited.append({kind: {**fields, "stopReason": self.edited(self.join(events), edit)["stopReason"]}})
            elif not kind.startswith("contentBlock"):
                edited.append({kind: fields})
            elif (index := token_count(fields.get(_INDEX))) in places:
                edited.append({kind: {**fields, _INDEX: places[index]}})
        return edited

    def join(self, events: Sequence[Any]) -> Json:
        whole: Json = {"output": _output(list(_blocks_by_index(events).values()))}
        for kind, fields in _each(events):
            if kind in ("messageStop", "metadata"):
                whole = {**fields, **whole}
            elif kind == "error":
                whole["error"] = fields
        return whole

    def may_change(self, event: Any) -> bool:
        return any(
            kind == "messageStop" or "toolUse" in as_mapping(fields.get("start") or fields.get("delta"))
            for kind, fields in _each([event])
        )

    def is_last(self, event: Any) -> bool:
        """The counts come after `messageStop`, or before it, or not at all."""
        return False


def write_conversation(messages: Sequence[Message]) -> Json:
    """`system` and `messages`. The results of calls open the user's next message."""
    entries: list[Json] = []
    for message in well_formed([message for message in messages if message.role != "system"]):
        role = "assistant" if message.role == "assistant" else "user"
        blocks: list[Json] = [{"text": message.text}] if message.text.strip() or not message.tool_calls else []
        if message.role == "tool":
            blocks = [{"toolResult": {"toolUseId": message.tool_call_id, "content": blocks}}]
        if not entries or entries[-1]["role"] != role:
            entries.append({"role": role, "content": []})
        entries[-1]["content"] += [
            *objects_in(message.extra.get(RESEND)),
            *blocks,
            *map(write_call, message.tool_calls),
        ]
    rules = [{"text": message.text} for message in messages if message.role == "system"]
    return {"system": rules, "messages": entries} if rules else {"messages": entries}


def write_tool(tool: Mapping[str, Any]) -> Json:
    """From an OpenAI-style schema."""
    if "function" not in tool:
        return dict(tool)
    about = {key: value for key, value in tool["function"].items() if key in ("name", "description") and value}
    return {"toolSpec": {**about, "inputSchema": {"json": tool["function"].get("parameters") or {"type": "object"}}}}


def read_message(payload: Any) -> Message:
    if not {"output", "stopReason"} <= as_mapping(payload).keys():
        return wrong_format(payload, "a reply of Bedrock's Converse")
    signed = [block for block in blocks_in(payload) if "reasoningContent" in block]
    thoughts = (as_mapping(as_mapping(block["reasoningContent"]).get("reasoningText")) for block in signed)
    reasoning = "\n".join(as_text(thought.get("text")) for thought in thoughts).strip()
    reply = ConverseApi().read_reply(payload)
    return reply.as_message(payload, reasoning=reasoning, extra={RESEND: signed} if signed else {})


def blocks_in(payload: Mapping[str, Any]) -> list[Json]:
    return objects_in(as_mapping(as_mapping(payload.get("output")).get("message")).get("content"))


def is_call(block: Json) -> bool:
    """One that the application has to run."""
    return "toolUse" in block and as_mapping(block["toolUse"]).get("type") != "server_tool_use"


def read_call(block: Json) -> ToolCall:
    call = as_mapping(block["toolUse"])
    return ToolCall(as_text(call.get("name")), as_text(call.get("input")), as_text(call.get("toolUseId")))


def write_call(call: ToolCall) -> Json:
    return {"toolUse": {"toolUseId": call.id, "name": call.name, "input": as_mapping(parse_arguments(call.arguments))}}


def _text_in(block: Json) -> str:
    cited = objects_in(as_mapping(block.get("citationsContent")).get("content"))
    return "".join(as_text(part.get("text")) for part in (block, *cited))


def _hosted_calls(blocks: list[Json]) -> Iterator[ToolEvent]:
    results = (as_mapping(block.get("toolResult")) for block in blocks)
    by_id = {as_text(result.get("toolUseId")): result for result in results}
    for call in (read_call(block) for block in blocks if "toolUse" in block and not is_call(block)):
        result = by_id.get(call.id, {})
        failed = result.get("status") == "error"
        yield call.event(result=text_of(result.get("content")), fate="failed" if failed else "ran", certain=True)


def _function(spec: Mapping[str, Any]) -> Json:
    return function_schema({**spec, "parameters": as_mapping(spec.get("inputSchema")).get("json")})


def _output_schema(body: Json) -> Mapping[str, Any] | None:
    form = as_mapping(as_mapping(body.get("outputConfig")).get("textFormat"))
    written = as_mapping(as_mapping(form.get("structure")).get("jsonSchema")).get("schema")
    return as_mapping(decoded(as_text(written))) if form else None


def _output(blocks: list[Json]) -> Json:
    return {"message": {"role": "assistant", "content": blocks}}


def _each(events: Iterable[Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    return ((kind, as_mapping(fields)) for event in events for kind, fields in as_mapping(event).items())


def _blocks_by_index(events: Iterable[Any]) -> dict[int, Json]:
    """The texts and calls of a stream, whole. Other blocks are there, but empty."""
    blocks: dict[int, Json] = {}
    pieces: dict[int, list[str]] = {}
    for kind, fields in _each(events):
        if not kind.startswith("contentBlock"):
            continue
        index = token_count(fields.get(_INDEX))
        start, delta = as_mapping(fields.get("start")), as_mapping(fields.get("delta"))
        if "toolUse" in blocks.setdefault(index, {}) and start:
            raise CallError("two calls in the upstream's stream have the same index, and so were not passed on.")
        blocks[index].update(start)
        piece = as_mapping(delta.get("toolUse")).get("input") if "toolUse" in blocks[index] else delta.get("text")
        if piece:
            pieces.setdefault(index, []).append(as_text(piece))
    for index, block in blocks.items():
        written = "".join(pieces.get(index, ()))
        if "toolUse" in block:
            block["toolUse"] = {**as_mapping(block["toolUse"]), "input": parse_arguments(written)}
        elif written:
            block["text"] = written
    return blocks


def _is_dropped(block: Json, edit: Edit) -> bool:
    return is_call(block) and read_call(block) in edit.dropped


def _added(edit: Edit) -> list[Json]:
    if edit.call:
        return [write_call(edit.call)]
    return [{"text": edit.text}] if edit.text else []


def _block_events(block: Json, index: int) -> Iterator[Json]:
    delta = block
    if is_call(block):
        call = read_call(block)
        yield {"contentBlockStart": {_INDEX: index, "start": {"toolUse": {"toolUseId": call.id, "name": call.name}}}}
        delta = {"toolUse": {"input": call.arguments}}
    yield {"contentBlockDelta": {_INDEX: index, "delta": delta}}
    yield {"contentBlockStop": {_INDEX: index}}
