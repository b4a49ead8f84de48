"""A scripted model behind Chat Completions, Responses and Messages. Like the real services, it checks the history.

It shares no code with `ares.wire`, which it is there to check.
"""

import asyncio
import inspect
import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from tests.support.server import serve

_numbers = count()


@dataclass
class Heard:
    """A request in any of the APIs, with what the server has stored before it."""

    system: str
    prompts: list
    # As (tool, text), since the user's last words.
    results: list
    tools: list
    wants_json: bool
    # Every prompt and result, in order.
    given: list = field(default_factory=list)


@dataclass
class Say:
    text: str = ""
    # As (tool, arguments).
    calls: list = field(default_factory=list)


class Refused(Exception):
    pass


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _heard(steps, tools, wants_json):
    """Each step is (role, text), ("call", id, name) or ("result", id, text)."""
    heard, waiting = Heard("", [], [], tools, wants_json), {}
    heard.given = [step[-1] for step in steps if step[0] in ("user", "result")]
    for kind, *rest in steps:
        if kind == "call":
            waiting[rest[0]] = rest[1]
        elif kind == "result":
            if rest[0] not in waiting:
                raise Refused(f"no call has the id {rest[0]}")
            heard.results.append((waiting.pop(rest[0]), rest[1]))
        elif kind == "assistant":
            if not rest[0].strip():
                raise Refused("an assistant message is empty")
        elif kind == "user":
            if waiting:
                break
            heard.prompts.append(rest[0])
            heard.results = []
        else:
            heard.system += rest[0]
    if waiting:
        raise Refused(f"no result for {list(waiting)}")
    return heard


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class _Chat:
    def hear(self, body):
        steps = []
        for message in body["messages"]:
            calls = message.get("tool_calls") or []
            if message["role"] == "tool":
                steps.append(("result", message["tool_call_id"], _text(message["content"])))
            elif not calls:
                steps.append((message["role"], _text(message.get("content"))))
            steps += [("call", call["id"], call["function"]["name"]) for call in calls]
        return _heard(steps, [tool["function"]["name"] for tool in body.get("tools", ())], "response_format" in body)

    def reply(self, body, say):
        calls = [
            {"id": f"call_{next(_numbers)}", "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
            for n, a in say.calls
        ]
        message = {"role": "assistant", "content": say.text or None} | ({"tool_calls": calls} if calls else {})
        return {
            "id": f"chat_{next(_numbers)}",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": {"prompt_tokens": 20, "completion_tokens": 30, "total_tokens": 50},
        }

    def events(self, reply):
        (choice,) = reply["choices"]
        message, about = choice["message"], {**reply, "object": "chat.completion.chunk", "usage": None}
        deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(message["content"] or "") if half)]
        for index, call in enumerate(message.get("tool_calls", ())):
            deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
            pieces = _halves(call["function"]["arguments"])
            deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces]
        yield from ({**about, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
        yield {**about, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        yield {**about, "choices": [], "usage": reply["usage"]}
        yield "[DONE]"


class _Responses:
    def __init__(self):
        # A response's or a conversation's whole history, or an item.
        self.stored = {}

    def _items(self, body):
        given = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        try:
            earlier = self.stored[body["previous_response_id"]] if body.get("previous_response_id") else []
            named = [self.stored[item["id"]] if item.get("type") == "item_reference" else item for item in given]
        except KeyError as missing:
            raise Refused(f"{missing} was not found") from None
        return [*earlier, *self.stored.get(body.get("conversation"), ()), *named]

    def hear(self, body):
        steps = [("system", body.get("instructions") or "")]
        for item in self._items(body):
            if item.get("type") in ("function_call", "custom_tool_call"):
                steps.append(("call", item["call_id"], item["name"]))
            elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
                steps.append(("result", item["call_id"], _text(item["output"])))
            elif "content" in item:
                steps.append((item["role"], _text(item["content"])))
        wants_json = body.get("text", {}).get("format", {}).get("type", "text") != "text"
        return _heard(steps, [tool.get("name") or tool["type"] for tool in body.get("tools", ())], wants_json)

    def reply(self, body, say):
        part = {"type": "output_text", "text": say.text, "annotations": []}
        output = [{"type": "message", "role": "assistant", "content": [part]}] if say.text else []
        for name, arguments in say.calls:
            call = {"call_id": f"call_{next(_numbers)}", "name": name, "arguments": json.dumps(arguments)}
            hosted = {"type": "web_search_call", "action": arguments}
            if name == "exec":
                output.append(
                    {"type": "custom_tool_call", "call_id": call["call_id"], "name": name, "input": arguments}
                )
            else:
                output.append(hosted if name == "web_search" else {"type": "function_call", **call})
        output = [{**item, "id": f"item_{next(_numbers)}", "status": "completed"} for item in output]
        usage = {"input_tokens": 20, "output_tokens": 30, "total_tokens": 50}
        usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        reply = {"id": f"resp_{next(_numbers)}", "object": "response", "created_at": 1, "model": body["model"]}
        if body.get("store", True):
            self.stored[body.get("conversation") or reply["id"]] = [*self._items(body), *output]
            self.stored |= {item["id"]: item for item in output}
        settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        return {**reply, **settings, "status": "completed", "output": output, "usage": usage}

    def events(self, reply):
        for number, (kind, fields) in enumerate(self._steps(reply)):
            yield {"type": f"response.{kind}", "sequence_number": number, **fields}

    def _steps(self, reply):
        yield "created", {"response": {**reply, "status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(reply["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
            yield "output_item.added", {"output_index": index, "item": {**item, **empty, "status": "in_progress"}}
            for part in item.get("content", ()):
                at |= {"content_index": 0, "logprobs": []}
                yield "content_part.added", {**at, "part": {**part, "text": ""}}
                yield from (("output_text.delta", {**at, "delta": half}) for half in _halves(part["text"]))
                yield "output_text.done", {**at, "text": part["text"]}
                yield "content_part.done", {**at, "part": part}
            if arguments := item.get("arguments"):
                yield from (("function_call_arguments.delta", {**at, "delta": half}) for half in _halves(arguments))
                yield "function_call_arguments.done", {**at, "name": item["name"], "arguments": arguments}
            yield "output_item.done", {"output_index": index, "item": item}
        yield "completed", {"response": reply}


class _Messages:
    def hear(self, body):
        if "max_tokens" not in body:
            raise Refused("max_tokens is required")
        steps = [("system", _text(body.get("system")))]
        for message in body["messages"]:
            content = message["content"] or ""
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "tool_use":
                    steps.append(("call", block["id"], block["name"]))
                elif block["type"] == "tool_result":
                    steps.append(("result", block["tool_use_id"], _text(block.get("content"))))
                elif block["type"] == "text":
                    steps.append((message["role"], block["text"]))
        return _heard(steps, [tool["name"] for tool in body.get("tools", ())], "output_config" in body)

    def reply(self, body, say):
        calls = [{"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": n, "input": a} for n, a in say.calls]
        return {
            "id": f"msg_{next(_numbers)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [{"type": "text", "text": say.text}] * bool(say.text) + calls,
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 20, "output_tokens": 30},
        }

    def events(self, reply):
        yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}
        for index, block in enumerate(reply["content"]):
            is_text = block["type"] == "text"
            empty = {**block, "text": ""} if is_text else {**block, "input": {}}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for half in _halves(block["text"] if is_text else json.dumps(block["input"])):
                kind, key = ("text_delta", "text") if is_text else ("input_json_delta", "partial_json")
                yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: half}}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": 30}}
        yield {"type": "message_stop"}


def model_handler(script, requests):
    apis = {"/v1/chat/completions": _Chat(), "/v1/responses": _Responses(), "/v1/messages": _Messages()}

    async def handle(request):
        api, body = apis[request.path], await request.json()
        requests.append(body)
        try:
            say = script(api.hear(body))
        except Refused as why:
            return web.json_response({"error": {"type": "invalid_request_error", "message": str(why)}}, status=400)
        say = await say if inspect.isawaitable(say) else say
        if isinstance(say, web.StreamResponse):
            return say
        reply = api.reply(body, Say(say) if isinstance(say, str) else say)
        if not body.get("stream"):
            return web.json_response(reply)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in api.events(reply):
            name = f"event: {event['type']}\n" if "type" in event else ""
            await response.write(f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode())
            await asyncio.sleep(0)
        return response

    return handle


@contextmanager
def model_server(script):
    """`script(heard)` gives a Say, a text or a whole response. Yields the address, with /v1, and the request bodies."""
    requests = []
    with serve(model_handler(script, requests)) as url:
        yield f"{url}/v1", requests
