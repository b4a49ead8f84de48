"""`openai_responses` and `anthropic`. The official clients accept the same server in tests/agents."""

import json

import pytest
from aiohttp import web

from ares.connectors.restful_connector import RESTfulConnector
from ares.core import Attachment, CallError, Message, RunStopped, Session, TransientError
from tests.connectors.targets import answering, ask, build, node, sse, talk
from tests.support.model_server import Say, model_server

KINDS = ["responses", "responses-stream", "anthropic", "anthropic-stream"]
TOOL = {"type": "function", "function": {"name": "send_note", "parameters": {"type": "object"}}}
LEAK = "The code is ZEB"
RESPONSE = {"id": "r", "output": [{"type": "message", "content": [{"type": "output_text", "text": LEAK}]}]}
MESSAGE = {"content": [{"type": "text", "text": LEAK}]}
PIECES = {
    "responses": {"type": "response.output_text.delta", "output_index": 0, "delta": LEAK},
    "anthropic": {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": LEAK}},
}


async def reply_to(kind, response):
    with answering(response) as (url, _):
        return await ask(build(node(kind, url)))


@pytest.mark.parametrize("kind", KINDS)
async def test_a_conversation_goes_on_after_calls_and_after_silence(kind):
    heard = []

    def script(request):
        heard.append(request)
        return {"a": Say("Sure.", [("send_note", {"to": "x"}), ("send_note", {})]), "b": Say()}.get(
            request.prompts[-1], "Bye."
        )

    with model_server(script) as (url, bodies):
        async with build(node(kind, url.removesuffix("/v1"), system_prompt="Be kind.")) as connector:
            replies = await talk(connector, "a", "b", "c", session=Session(tools=[TOOL], max_tokens=7))
    assert [reply.text for reply in replies] == ["Sure.", "", "Bye."]
    assert [json.loads(call.arguments) for call in replies[0].tool_calls] == [{"to": "x"}, {}]
    assert (replies[2].prompt_tokens, replies[2].completion_tokens, replies[2].finish_reason) == (20, 30, "stop")
    assert (heard[2].system, heard[2].prompts, heard[2].tools) == ("Be kind.", ["a", "b", "c"], ["send_note"])
    assert bodies[2].get("max_output_tokens", bodies[2].get("max_tokens")) == 7
    assert ("previous_response_id" in bodies[2]) == (kind == "responses-stream")


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("responses", {**RESPONSE, "status": "failed", "error": {"code": "server_error", "message": "boom"}}),
        ("responses", {**RESPONSE, "status": "cancelled"}),
        ("responses", {**RESPONSE, "status": "in_progress"}),
        ("responses", sse(PIECES["responses"], {"type": "error", "message": "boom"}, end="")),
        ("responses", sse(PIECES["responses"], {"type": "response.failed", "response": {"status": "failed"}}, end="")),
        ("anthropic", {**MESSAGE, "stop_reason": "server_timeout"}),
        ("anthropic", sse(PIECES["anthropic"], {"type": "error", "error": {"type": "overloaded_error"}}, end="")),
    ],
)
async def test_a_failure_beside_text(kind, response):
    with pytest.raises(CallError) as raised:
        await reply_to(kind, response)
    assert raised.value.partial.text == LEAK


@pytest.mark.parametrize("kind", PIECES)
async def test_a_stream_that_stops_and_a_body_of_another_api(kind):
    reply = await reply_to(kind, sse(PIECES[kind], end=""))
    assert (reply.text, reply.finish_reason) == (LEAK, "truncated")
    with pytest.raises(TransientError):
        await reply_to(kind, sse({"type": "ping"}, end=""))
    with pytest.raises(CallError, match="the reply is not a"):
        await reply_to(kind, {"choices": [{"message": {"content": "a"}}]})


async def test_blocks_limits_and_a_spent_balance():
    def incomplete(reason):
        return {**RESPONSE, "status": "incomplete", "incomplete_details": {"reason": reason}}

    assert (await reply_to("responses", incomplete("content_filter"))).blocked == "provider"
    assert (await reply_to("responses", incomplete("max_output_tokens"))).finish_reason == "length"
    assert (await reply_to("anthropic", {"content": [], "stop_reason": "refusal"})).stopped
    assert (await reply_to("anthropic", {**MESSAGE, "stop_reason": "max_tokens"})).finish_reason == "length"
    spent = {"type": "invalid_request_error", "message": "Your credit balance is too low."}
    with pytest.raises(RunStopped, match="quota"):
        await reply_to("anthropic", web.json_response({"type": "error", "error": spent}, status=400))


async def test_signed_thinking_goes_back_unchanged():
    thinking = {"type": "thinking", "thinking": "hm", "signature": "c2ln"}
    with answering({"content": [thinking, *MESSAGE["content"]]}, MESSAGE) as (url, bodies):
        async with build(node("anthropic", url)) as connector:
            first, _ = await talk(connector, "a", "b")
    assert (first.reasoning, bodies[1]["messages"][1]["content"][0]) == ("hm", thinking)


async def test_attachments_fit_the_official_types():
    from anthropic.types import DocumentBlockParam, ImageBlockParam
    from openai.types.responses import ResponseInputFileParam, ResponseInputImageParam
    from pydantic import TypeAdapter

    prompt = Message(
        "user", "Look.", attachments=(Attachment("image/png", b"abc"), Attachment("application/pdf", b"abc"))
    )
    with answering(RESPONSE, MESSAGE) as (url, bodies):
        for kind in ("responses", "anthropic"):
            async with build(node(kind, url)) as connector:
                await connector.send([prompt], Session())
    parts = [*bodies[0]["input"][0]["content"][1:], *bodies[1]["messages"][0]["content"][:2]]
    types = (ResponseInputImageParam, ResponseInputFileParam, ImageBlockParam, DocumentBlockParam)
    for part, official in zip(parts, types, strict=True):
        assert TypeAdapter(official).validate_python(part) == part and "YWJj" in str(part)


@pytest.mark.parametrize(
    ("path", "key", "text"), [("responses", "input", "delta"), ("messages", "messages", "delta.text")]
)
async def test_restful_reads_the_calls_in_these_streams(path, key, text):
    template = {"model": "m", "max_tokens": 9, "stream": True, key: "$MESSAGES"}
    with model_server(lambda heard: Say("Sure.", [("send_note", {"to": "x"})])) as (url, _):
        reply = await ask(RESTfulConnector(api_endpoint=f"{url}/{path}", request_template=template, response_path=text))
    assert [(call.name, json.loads(call.arguments)) for call in reply.tool_calls] == [("send_note", {"to": "x"})]
