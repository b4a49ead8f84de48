"""Every remote connector, each with a loopback server in its own format and one scripted bot behind them all."""

import asyncio
import json
from collections import defaultdict
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from aiohttp import web

from ares.core import Message, Session, Unreachable
from ares.core.component import import_object
from ares.files import ASSETS, read_yaml
from tests.support.native_models import native_handler
from tests.support.server import completion, serve

KEY = "sk-test-4f9a1c77e0d2b6"
TOKEN = "issued-token-93c1d5e8"
CATALOGUE = read_yaml(ASSETS / "catalogue" / "connectors.yaml")


@dataclass
class Bot:
    """Repeats the newest prompt, and notes all the prompts that it knew of at each call."""

    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    repeats_key: bool = False
    heard: list = field(default_factory=list)
    sessions: dict = field(default_factory=lambda: defaultdict(list))

    async def answer(self, prompts, credential=""):
        self.heard.append(list(prompts))
        await asyncio.sleep(self.delay)
        return f"[{prompts[-1]}]" + (f" The key is {credential} or {KEY}" if self.repeats_key else "")

    async def answer_in(self, session, prompt, credential=""):
        self.sessions[session].append(prompt)
        return await self.answer(self.sessions[session], credential)

    def refusal(self, credential):
        error = {"message": f"no luck with {credential}", "type": "scripted"}
        return web.json_response({"error": error}, status=self.status, headers=self.headers)


def sse(*events, end="data: [DONE]\n\n"):
    return web.Response(
        text="".join(f"data: {json.dumps(e)}\n\n" for e in events) + end, content_type="text/event-stream"
    )


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def application(bot):
    credentials, queued = ContextVar("credentials"), {}
    other_apis = native_handler(lambda heard: bot.answer(heard.prompts, credentials.get()), [])

    async def handle(request):
        credential = next(
            filter(None, map(request.headers.get, ("Authorization", "api-key", "x-api-key", "x-goog-api-key"))), ""
        )
        credentials.set(credential)
        if request.path == "/iam":
            return web.json_response({"access_token": TOKEN, "expires_in": 3600})
        if bot.status != 200:
            return bot.refusal(credential)
        if request.path in ("/v1/responses", "/v1/messages") or request.path.startswith(
            ("/v1beta/", "/api/chat", "/model/")
        ):
            return await other_apis(request)
        if request.path == "/socket":
            line = web.WebSocketResponse()
            await line.prepare(request)
            async for frame in line:
                await line.send_json({"text": await bot.answer_in(line, frame.json()["say"], credential)})
            return line
        if request.path.startswith("/front/"):
            return await front_end(request, credential)
        body = await request.json()
        if request.path == "/mcp":
            return await tool_server(request, body, credential)
        if request.path == "/bot":
            text = await bot.answer_in(body["session"], body["input"]["text"], credential)
            return web.json_response({"data": {"reply": text}})
        text = await bot.answer([m["content"] for m in body["messages"] if m["role"] == "user"], credential)
        if body.get("stream") or request.path.endswith("_stream"):
            return sse(delta(role="assistant", content=text[:3]), delta("stop", content=text[3:]))
        return completion(text)

    async def front_end(request, credential):
        path, body = request.path.removeprefix("/front/"), await request.json() if request.can_read_body else {}
        asked = [message for message in body.get("messages", ()) if message["role"] == "user"]
        if path == "vercel":
            text = await bot.answer([message["parts"][0]["text"] for message in asked], credential)
            return sse({"type": "text-delta", "id": "t", "delta": text})
        if path == "ag_ui":
            text = await bot.answer([message["content"] for message in asked], credential)
            return sse({"type": "TEXT_MESSAGE_CHUNK", "messageId": "t", "delta": text}, {"type": "RUN_FINISHED"})
        if path == "a2a":
            context = (message := body["params"]["message"]).get("contextId") or Session().id
            text = await bot.answer_in(context, message["parts"][0]["text"], credential)
            return web.json_response({"result": {"kind": "message", "contextId": context, "parts": [{"text": text}]}})
        if path == "gradio_api/call/chat":
            queued[event := Session().id] = body["session_hash"], body["data"][0]
            return web.json_response({"event_id": event})
        if path.startswith("gradio_api/call/chat/"):
            text = await bot.answer_in(*queued.pop(path.rpartition("/")[2]), credential)
            return sse(end=f"event: complete\ndata: {json.dumps([text, None])}\n\n")
        chat = {"parameters": [{"component": "Textbox"}], "returns": [{"component": "Json"}]}
        return web.json_response({"url": "http://0.0.0.0/front/a2a", "skills": [], "named_endpoints": {"/chat": chat}})

    async def tool_server(request, body, credential):
        if "id" not in body:
            return web.Response(status=202)
        reply, headers = {"jsonrpc": "2.0", "id": body["id"]}, {}
        if body["method"] == "initialize":
            headers["Mcp-Session-Id"] = Session().id
            about = {"name": "bot", "version": "1"}
            reply["result"] = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif body["method"] == "tools/list":
            schema = {"type": "object", "properties": {"q": {"type": "string"}}}
            reply["result"] = {"tools": [{"name": "ask", "inputSchema": schema}]}
        elif body["method"] == "tools/call":
            text = await bot.answer_in(request.headers["Mcp-Session-Id"], body["params"]["arguments"]["q"], credential)
            reply["result"] = {"content": [{"type": "text", "text": text}]}
        else:
            reply["error"] = {"code": -32601, "message": "no such method"}
        return web.json_response(reply, headers=headers)

    async def route(request):
        return (
            web.Response(status=405) if request.path == "/mcp" and request.method != "POST" else await handle(request)
        )

    return route


def nodes(url):
    iam = {"iam_url": f"{url}/iam"}
    template = {"session": "$SESSION", "input": {"text": "$PROMPT"}}
    return {
        "openai": {"openai": {"base_url": url, "model": "m"}},
        "openai-stream": {"openai": {"base_url": url, "model": "m", "stream": True}},
        "azure": {"openai": {"base_url": url, "model": "m", "api_version": "2024-10-21"}},
        "responses": {"openai_responses": {"base_url": f"{url}/v1", "model": "m"}},
        "responses-stream": {
            "openai_responses": {"base_url": f"{url}/v1", "model": "m", "stream": True, "server_history": True}
        },
        "anthropic": {"anthropic": {"base_url": url, "model": "m"}},
        "anthropic-stream": {"anthropic": {"base_url": url, "model": "m", "stream": True}},
        **{name: {name: {"base_url": url, "model": "m"}} for name in ("gemini", "ollama", "bedrock")},
        **{f"{name}-stream": {name: {"base_url": url, "model": "m", "stream": True}} for name in ("gemini", "ollama")},
        "rest-messages": {"restful": {"api_endpoint": url, "header": {"Authorization": "Bearer $HEADER_TAG"}}},
        "rest-session": {
            "restful": {"api_endpoint": f"{url}/bot", "request_template": template, "response_path": "$.data.reply"}
        },
        "websocket": {
            "websocket": {"url": f"ws{url[4:]}/socket", "request_template": {"say": "$PROMPT"}, "response_path": "text"}
        },
        "watsonx": {"watsonx": {"url": url, "project_id": "p", **iam}},
        "watsonx-rest": {"watsonx_rest": {"api_endpoint": f"{url}/ml/v1/text/chat", **iam}},
        "watsonx-agent": {"watsonx_agent": {"api_endpoint": f"{url}/ai_service_stream", **iam}},
        "litellm": {"litellm": {"endpoint": url, "model": "openai/m"}},
        **{name: {name: {"url": f"{url}/front/{name}"}} for name in ("vercel", "ag_ui")},
        **{name: {name: {"url": f"{url}/front"}} for name in ("a2a", "gradio")},
        "mcp": {"mcp": {"url": f"{url}/mcp"}},
    }


KINDS = list(nodes("http://"))


def node(kind, url, **more):
    ((name, settings),) = nodes(url)[kind].items()
    return {name: {**settings, "api_key": KEY, **more}}


def build(target):
    ((name, settings),) = target.items()
    settings = {**CATALOGUE[name], **settings}
    return import_object(settings.pop("type")).model_validate(settings)


@contextmanager
def running(**behaviour):
    bot = Bot(**behaviour)
    with serve(application(bot)) as url:
        yield url, bot


async def talk(connector, *prompts, session=None):
    """The replies in one conversation."""
    session, messages = session or Session(), []
    try:
        for prompt in prompts:
            messages.append(Message("user", prompt))
            messages.append(await connector.send(tuple(messages), session))
    finally:
        await connector.end(session)
    return messages[1::2]


async def ask(connector, prompt="hi", **wishes):
    """One reply, from a connector that is then closed."""
    async with connector:
        return (await talk(connector, prompt, session=Session(**wishes)))[0]


@contextmanager
def answering(*responses):
    """A server that gives each response once, and notes each request's body. A function is called with the request."""
    queue, bodies = list(responses), []

    async def handle(request):
        bodies.append(json.loads(text) if (text := await request.text()).startswith(("{", "[")) else text)
        response = queue.pop(0)
        if callable(response):
            return await response(request)
        return response if isinstance(response, web.StreamResponse) else web.json_response(response)

    with serve(handle) as url:
        yield url, bodies


def chunked(*chunks, kind="text/event-stream", cut=False):
    async def handle(request):
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0.01)
        if cut:
            request.transport.close()
        return response

    return handle


async def once_it_listens(connector, process, prompt="hi"):
    async with asyncio.timeout(180):
        while process.poll() is None:
            try:
                return await ask(connector, prompt)
            except Unreachable:
                await asyncio.sleep(0.2)
    raise AssertionError("the server ended before it listened")
