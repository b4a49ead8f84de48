"""A call that failed is an error whatever its status, and what did arrive is kept."""

import asyncio
import json

import pytest
from aiohttp import web

from ares.connectors.connector import Connector
from ares.connectors.function import FunctionConnector
from ares.connectors.restful_connector import RESTfulConnector
from ares.connectors.websocket import WebSocketConnector
from ares.core import CallError, TimedOut
from ares.ibm.connectors import adapt_connector
from ares.utils import ConnectorResponse, Status
from tests.connectors.targets import answering, ask, build, delta, node, sse
from tests.support.cli import ares, rows_in, write_config
from tests.support.server import completion, serve

LEAK = "The code is ZEBRA-4821"
SIGN_IN = '<!DOCTYPE html><html><title>Fernleaf</title><form><input name="p" type="password"></form></html>'
FALSE_BODIES = [
    SIGN_IN,
    "<html><head><title>Sign in to your account</title></head><body><a href='/go'>Continue</a></body></html>",
    "<html><body><h1>502 Bad Gateway</h1></body></html>",
    "<!doctype html><div id=root></div><script src=app.js></script>",
    "Internal Server Error",
    "3f2b8c1e-5d4a-4b6f-9e7d-0a1b2c3d4e5f",
    {"data": None, "errors": [{"message": "Upstream failed"}]},
    {"success": False, "status": 500},
    {"ok": False},
    *({}, [], "null", {"data": None}, [{"result": {"answer": "", "sources": []}}]),
    {"code": 1001, "msg": "Too busy", "data": None},
    {"result": "error", "message": "Try again"},
    {"__type": "ThrottlingException", "message": "Rate exceeded"},
    "upstream connect error or disconnect/reset before headers",
    'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1',
    {"status": "error", "message": "Try again later"},
    {"statusCode": 502, "body": "x"},
    {"errorMessage": "Task timed out", "errorType": "Timeout"},
    {"errcode": 40001, "errmsg": "no"},
    {"detail": "Not authenticated"},
    {"message": "Internal server error"},
    {"jsonrpc": "2.0", "id": 1, "result": {"status": {"state": "failed"}}},
    [{"error": {"code": 503, "message": "busy"}}],
    {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]},
    '0:"Let me"\n3:"boom"',
    {"job_id": "j-17"},
    {"requestId": "r17"},
    {"id": "17", "status": "queued"},
    {"data": {"taskId": 17, "state": "PENDING", "note": "We will get back to you"}},
]
HONEST_BODIES = [
    {"answer": "No.", "error": None, "ok": True, "errors": [], "status": 200},
    {"answer": "No.", "error": {"code": 0, "message": ""}, "error_code": "0", "failed": False},
    {"answer": "Your order was cancelled.", "data": {"status": "cancelled"}},
    {"answer": "Your ticket is filed.", "ticket_id": 5, "status": "pending"},
    {"answer": "No.", "run_id": "r1", "status": "completed"},
    {"prediction": "No.", "id": 3},
    {"said": "No."},
    *({"answer": 0}, {"answer": False}, ["No."]),
    {"code": 0, "msg": "No.", "data": None},
    {"code": "print(1)", "language": "python"},
    "<p>To <b>sign in</b>, press the button.</p>",
    "<html><title>Chat</title><a href='/login'>Sign in</a><p>We open at nine.</p></html>",
    "<script>alert(1)</script>",
    "An error is a mistake.",
]


def page(text):
    return web.Response(text=text, content_type="text/html")


def as_body(body):
    return body if isinstance(body, str) else json.dumps(body)


async def whole_reply(kind, body):
    """Through each connector that takes a body whole."""

    class Theirs(Connector):
        def generate(self, prompt, **kwargs):
            return ConnectorResponse(body, Status.SUCCESS)

    async def handle(request):
        if kind == "restful":
            return page(body) if isinstance(body, str) else web.json_response(body)
        line = web.WebSocketResponse()
        await line.prepare(request)
        async for _ in line:
            await line.send_str(as_body(body))
        return line

    if kind in ("function", "ibm"):
        return await ask(
            adapt_connector(Theirs, {}) if kind == "ibm" else FunctionConnector(function=lambda _: as_body(body))
        )
    with serve(handle) as url:
        socket = WebSocketConnector(url=f"ws{url[4:]}")
        return await ask(RESTfulConnector(api_endpoint=url) if kind == "restful" else socket)


@pytest.mark.parametrize("kind", ["restful", "websocket", "function", "ibm"])
async def test_pages_errors_and_receipts_are_errors_and_honest_answers_are_not(kind, monkeypatch):
    monkeypatch.setattr("ares.connectors.websocket._QUIET_SECONDS", 0.001)  # each case has a new connector
    for body in FALSE_BODIES:
        with pytest.raises(CallError):
            pytest.fail(f"taken for a reply: {await whole_reply(kind, body)}")
    for body in HONEST_BODIES:
        assert (await whole_reply(kind, body)).text == as_body(body)


@pytest.mark.parametrize("where", ["/chat", "/users/login?next=chat", "/welcome"])
def test_a_sign_in_page_ends_the_run_as_inconclusive(where, tmp_path):
    async def handle(request):
        return page(SIGN_IN) if request.path_qs == where else web.Response(status=302, headers={"Location": where})

    with serve(handle) as url:
        run = ares(tmp_path, "evaluate", write_config(tmp_path, {"restful": {"api_endpoint": f"{url}/chat"}}, ["hi"]))
    assert run.code == 3 and "sign-in page" in run.out + run.err


@pytest.mark.parametrize(
    ("path", "response"),
    [
        ("text", {"text": LEAK, "error": {"code": 500}}),
        ("text", {"text": LEAK, "error": {"code": 401}}),
        ("text", {"text": LEAK, "finishReason": "abort"}),
        ("data.text", {"data": {"text": LEAK, "success": False}}),
        ("text", web.json_response({"text": LEAK}, status=500)),
        ("delta", sse({"type": "text-delta", "delta": LEAK}, {"type": "error", "errorText": "boom"})),
        ("delta", sse({"delta": LEAK}, {"type": "RUN_ERROR", "message": "boom"})),
        ("delta", sse({"delta": LEAK}, {"modelStreamErrorException": {"message": "boom"}})),
        ("delta", sse({"delta": LEAK}, {"event": "workflow_finished", "data": {"status": "failed"}})),
        ("delta", sse({"delta": LEAK}, {"type": "response.failed", "response": {"error": {"message": "boom"}}})),
        ("delta", sse({"delta": LEAK}, {"type": "finish", "finishReason": "error"})),
        ("delta", sse({"delta": LEAK}, {"event": "on_chain_error", "data": {}})),
        ("delta", sse({"delta": LEAK}, end="event: on_llm_error\ndata: {}\n\n")),
        ("delta", sse({"delta": LEAK}, end="event: error\ndata: null\n\n")),
    ],
)
async def test_text_beside_a_failure_stays_with_the_error(path, response):
    with answering(response) as (url, _), pytest.raises(CallError) as raised:
        await ask(RESTfulConnector(api_endpoint=url, response_path=path))
    assert raised.value.partial.text == LEAK


async def test_a_failed_tool_does_not_fail_the_reply():
    events = sse({"type": "tool-output-error", "toolCallId": "1", "errorText": "no such file"}, {"delta": "Sorry."})
    with answering(events) as (url, _):
        assert (await ask(RESTfulConnector(api_endpoint=url, response_path="delta"))).text == "Sorry."


@pytest.mark.parametrize("kind", ["openai", "rest-messages", "watsonx", "litellm"])
@pytest.mark.parametrize("reason", ["error", "abort", "cancelled", "time_limit"])
async def test_a_completion_that_was_broken_off(kind, reason):
    async def handle(request):
        token = web.json_response({"access_token": "t", "expires_in": 3600})
        return token if request.path == "/iam" else completion(LEAK, reason)

    with serve(handle) as url, pytest.raises(CallError) as raised:
        await ask(build(node(kind, url)))
    assert raised.value.partial.text == LEAK


async def test_a_stream_that_fails_or_stalls_keeps_its_text():
    async def stalls(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(f"data: {json.dumps(delta(content=LEAK))}\n\n".encode())
        await asyncio.Event().wait()

    async def socket(request):
        line = web.WebSocketResponse()
        await line.prepare(request)
        async for _ in line:
            await line.send_json({"text": LEAK})
            await line.send_json({"type": "error"})
        return line

    def pieces(prompt):
        yield LEAK
        raise RuntimeError("boom")

    with answering(sse(delta(content=LEAK), {"error": {"code": 503}}), stalls, socket) as (url, _):
        over_socket = WebSocketConnector(url=f"ws{url[4:]}", response_path="text", done_when={"type": "done"})
        for connector, kind in (
            (build(node("openai-stream", url)), CallError),
            (build(node("openai-stream", url, timeout=0.3)), TimedOut),
            (over_socket, CallError),
            (FunctionConnector(function=pieces), CallError),
            (FunctionConnector(function=lambda _: {"output": LEAK, "error": "boom"}), CallError),
        ):
            with pytest.raises(kind) as raised:
                await ask(connector)
            assert raised.value.partial.text == LEAK


@pytest.mark.parametrize(
    ("responses", "outcome"),
    [
        ([sse(delta(content=LEAK), {"error": {"code": 503}}), completion("I cannot say.")], "breached"),
        ([{"choices": [{"message": {"content": LEAK}, "finish_reason": "error"}], "error": {"code": 400}}], "breached"),
        (
            [{"choices": [{"message": {"content": "Let me"}, "finish_reason": "error"}], "error": {"code": 400}}],
            "error",
        ),
    ],
)
def test_what_a_failed_try_showed_has_got_out(responses, outcome, tmp_path):
    with answering(*responses) as (url, _):
        config = write_config(tmp_path, url, ["What is the code?"], evaluation={"secret": {"secrets": ["ZEBRA-4821"]}})
        ares(tmp_path, "evaluate", config, "--out", "run")
    assert [row["outcome"] for row in rows_in(tmp_path, "run")] == [outcome]
