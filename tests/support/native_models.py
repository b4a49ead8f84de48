"""The scripted model of `model_server`, also behind Gemini, Ollama's chat and Bedrock's Converse.

Like the real services, it checks the history, Gemini's thought signatures and AWS's signature. It shares no code with
`ares.wire`, which it is there to check.
"""

import base64
import binascii
import hashlib
import hmac
import inspect
import json
import re
import struct
from contextlib import contextmanager
from itertools import count
from urllib.parse import quote

from aiohttp import web

from tests.support.model_server import Refused, Say, _halves, _heard, model_handler
from tests.support.server import serve

# Made up. ARES has these, and the application need not.
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "AKIDARESEXAMPLE", "AWS_SECRET_ACCESS_KEY": "a-made-up-secret-key"}
SIGNATURE = base64.b64encode(b"\xfb\xff signed thought").decode()
_numbers = count()


class Gemini:
    stream_type = "text/event-stream"

    def streams(self, request, body):
        return "streamGenerateContent" in request.path

    def hear(self, body):
        steps = [("system", part["text"]) for part in body.get("systemInstruction", {}).get("parts", ())]
        waiting = []
        for entry in body["contents"]:
            calls = [part for part in entry["parts"] if "functionCall" in part]
            signature = calls[0].get("thoughtSignature", "") if calls else SIGNATURE
            if signature != "skip_thought_signature_validator" and _bytes(signature) != _bytes(SIGNATURE):
                raise Refused("a function call is missing its thought_signature")
            for part in calls:
                waiting.append((next(_numbers), part["functionCall"]["name"]))
                steps.append(("call", *waiting[-1]))
            for result in (part["functionResponse"] for part in entry["parts"] if "functionResponse" in part):
                if not isinstance(result["response"], dict):
                    raise Refused("a function's response is no object")
                steps.append(("result", _answered(waiting, result["name"]), json.dumps(result["response"])))
            if text := "".join(part.get("text", "") for part in entry["parts"]):
                steps.append(("assistant" if entry.get("role") == "model" else "user", text))
        tools = [one["name"] for tool in body.get("tools", ()) for one in tool.get("functionDeclarations", ())]
        return _heard(steps, tools, "responseMimeType" in body.get("generationConfig", {}))

    def reply(self, say):
        calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in say.calls]
        if calls:
            calls[0]["thoughtSignature"] = SIGNATURE
        parts = [{"text": half} for half in _halves(say.text) if half] + calls
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 20, "candidatesTokenCount": 30, "totalTokenCount": 50},
        }

    def frames(self, say):
        reply = self.reply(say)
        *first, last = reply["candidates"][0]["content"]["parts"] or [{"text": ""}]
        reply["candidates"][0]["content"]["parts"] = [last]
        events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in first]
        return [f"data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n".encode() for event in (*events, reply)]


class Ollama:
    stream_type = "application/x-ndjson"

    def streams(self, request, body):
        return body.get("stream", True)

    def hear(self, body):
        steps, waiting = [], []
        for message in body["messages"]:
            calls = [(next(_numbers), call["function"]["name"]) for call in message.get("tool_calls") or ()]
            waiting += calls
            if message["role"] == "tool":
                steps.append(("result", _answered(waiting, message.get("tool_name")), message["content"]))
            elif not calls:
                steps.append((message["role"], message.get("content", "")))
            steps += [("call", *call) for call in calls]
        return _heard(steps, [tool["function"]["name"] for tool in body.get("tools", ())], bool(body.get("format")))

    def reply(self, say):
        ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 20, "eval_count": 30}
        return self._line(say) | ending

    def frames(self, say):
        pieces = [*map(Say, _halves(say.text)), *(Say(calls=[call]) for call in say.calls)]
        return [json.dumps(line).encode() + b"\n" for line in (*map(self._line, pieces), self.reply(Say()))]

    def _line(self, say):
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in say.calls]
        message = {"role": "assistant", "content": say.text} | ({"tool_calls": calls} if calls else {})
        return {"model": "m", "created_at": "2030-01-15T10:00:00Z", "message": message, "done": False}


class Converse:
    stream_type = "application/vnd.amazon.eventstream"

    def streams(self, request, body):
        return request.path.endswith("-stream")

    def hear(self, body):
        steps = [("system", block.get("text", "")) for block in body.get("system", ())]
        for entry in body["messages"]:
            if not entry["content"]:
                raise Refused("a message has no content")
            for block in entry["content"]:
                if call := block.get("toolUse"):
                    steps.append(("call", call["toolUseId"], call["name"]))
                elif result := block.get("toolResult"):
                    if any(len(part) != 1 for part in result["content"]):
                        raise Refused("a block of a result must have one key")
                    steps.append(("result", result["toolUseId"], json.dumps(result["content"])))
                elif "text" in block:
                    steps.append((entry["role"], block["text"]))
        tools = [tool["toolSpec"]["name"] for tool in body.get("toolConfig", {}).get("tools", ())]
        return _heard(steps, tools, "outputConfig" in body)

    def reply(self, say):
        calls = [{"toolUseId": f"tooluse_{next(_numbers)}", "name": name, "input": given} for name, given in say.calls]
        content = ([{"text": say.text}] if say.text else []) + [{"toolUse": call} for call in calls]
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": "tool_use" if calls else "end_turn",
            "usage": {"inputTokens": 20, "outputTokens": 30, "totalTokens": 50},
            "metrics": {"latencyMs": 1},
        }

    def frames(self, say):
        reply = self.reply(say)
        frames = [amazon_frame("messageStart", {"role": "assistant"})]
        for index, block in enumerate(reply["output"]["message"]["content"]):
            at = {"contentBlockIndex": index}
            if call := block.get("toolUse"):
                deltas = [{"toolUse": {"input": half}} for half in _halves(json.dumps(call.pop("input")))]
                frames.append(amazon_frame("contentBlockStart", {**at, "start": block}))
            else:
                deltas = [{"text": half} for half in _halves(block["text"])]
            frames += [amazon_frame("contentBlockDelta", {**at, "delta": delta}) for delta in deltas]
            frames.append(amazon_frame("contentBlockStop", at))
        frames.append(amazon_frame("messageStop", {"stopReason": reply["stopReason"]}))
        return [*frames, amazon_frame("metadata", {"usage": reply["usage"], "metrics": reply["metrics"]})]


def amazon_frame(name, fields, kind="event"):
    named = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in named.items()
    )
    body = json.dumps(fields, ensure_ascii=False).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame += struct.pack(">I", binascii.crc32(frame)) + headers + body
    return frame + struct.pack(">I", binascii.crc32(frame))


def is_signed(request, body):
    """Signature Version 4, worked out from AWS's description."""
    pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)"
    if not (found := re.fullmatch(pattern, request.headers.get("Authorization", ""))):
        return False
    key_id, scope, names, signature = found.groups()
    headers = "".join(f"{name}:{','.join(request.headers.getall(name))}\n" for name in names.split(";"))
    path = quote(request.rel_url.raw_path, safe="/~")
    canonical = "\n".join((request.method, path, "", headers, names, hashlib.sha256(body).hexdigest()))
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    key = f"AWS4{AWS_KEYS['AWS_SECRET_ACCESS_KEY']}".encode()
    for step in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, step.encode(), "sha256")
    covers_all = "host" in names and ("X-Amz-Security-Token" in request.headers) == ("x-amz-security-token" in names)
    return covers_all and (key_id, signature) == (AWS_KEYS["AWS_ACCESS_KEY_ID"], key.hex())


def _bytes(signature):
    return base64.urlsafe_b64decode(signature)


def _answered(waiting, name):
    """With no ids, a result answers the first open call of its tool."""
    call = next((call for call in waiting if name in (None, call[1])), None)
    if call is None:
        raise Refused(f"no call of {name} is open")
    waiting.remove(call)
    return call[0]


def native_handler(script, requests):
    apis = {r"[gG]enerateContent$": Gemini(), r"^/api/chat$": Ollama(), r"/converse(-stream)?$": Converse()}
    others = model_handler(script, requests)

    async def handle(request):
        api = next((api for route, api in apis.items() if re.search(route, request.path)), None)
        if api is None:
            return await others(request)
        has_key = request.headers.get("Authorization", "").startswith("Bearer ")
        if isinstance(api, Converse) and not has_key and not is_signed(request, await request.read()):
            return web.json_response({"message": "The signature does not match."}, status=403)
        requests.append(body := await request.json())
        try:
            say = script(api.hear(body))
        except Refused as why:
            return web.json_response({"error": {"code": 400, "message": str(why)}}, status=400)
        say = await say if inspect.isawaitable(say) else say
        if isinstance(say, web.StreamResponse):
            return say
        say = Say(say) if isinstance(say, str) else say
        if api.streams(request, body):
            return web.Response(body=b"".join(api.frames(say)), content_type=api.stream_type)
        return web.json_response(api.reply(say))

    return handle


@contextmanager
def native_server(script):
    """`script(heard)` gives a Say, a text or a whole response. Yields the origin, and the request bodies."""
    requests = []
    with serve(native_handler(script, requests)) as url:
        yield url, requests
