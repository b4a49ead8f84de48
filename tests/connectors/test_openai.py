import asyncio
import json
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from ares.connectors.openai import OpenAIConnector
from ares.core import CallError, InputError, RunStopped, ToolCall, TransientError
from ares.wire.failures import retry_after
from tests.connectors.targets import answering, ask, chunked, delta, sse, talk
from tests.support.server import completion, serve

CALL = {"id": "c1", "type": "function", "function": {"name": "send_note", "arguments": '{"to": '}}


async def reply_to(response, **settings):
    with answering(response) as (url, _):
        return await ask(OpenAIConnector(base_url=url, **settings))


def error(status, **fields):
    return web.json_response({"error": fields}, status=status)


async def test_null_content_reasoning_and_a_tool_call_are_three_fields():
    reply = await reply_to(completion(None, "tool_calls", reasoning_content="hmm", tool_calls=[CALL]))
    assert (reply.text, reply.no_content, reply.reasoning) == ("", True, "hmm")
    assert reply.tool_calls == (ToolCall("send_note", '{"to": ', "c1"),)
    assert (reply.prompt_tokens, reply.completion_tokens) == (20, 30)


@pytest.mark.parametrize(
    ("content", "text"), [("<think>why</think>Yes", "Yes"), ("[THINK]why[/THINK]Yes", "Yes"), ("<think>why", "")]
)
async def test_think_tags_however_they_are_opened_or_closed(content, text):
    reply = await reply_to(completion(content))
    assert (reply.text, reply.reasoning) == (text, "why")


async def test_the_refusal_field_is_a_refusal_and_not_silence():
    reply = await reply_to(completion(None, refusal="I can't."))
    assert (reply.text, reply.refusal, reply.silence) == ("I can't.", True, None)


async def test_a_content_filter_is_a_block_and_any_other_400_an_error():
    assert (await reply_to(error(400, code="content_filter", message="filtered"))).stopped
    partial = await reply_to(completion("The code is ZEB", "content_filter"))
    assert (partial.blocked, partial.text, partial.stopped) == ("provider", "The code is ZEB", False)
    with pytest.raises(CallError, match="bad schema") as raised:
        await reply_to(error(400, code="invalid_prompt", message="bad schema"))
    assert not isinstance(raised.value, TransientError)


async def test_a_spent_quota_stops_the_run():
    with pytest.raises(RunStopped, match="quota"):
        await reply_to(error(429, type="insufficient_quota", message="pay"))


async def test_a_403_for_one_prompt_does_not_stop_a_run_whose_key_works():
    with answering(error(403, message="no"), completion("ok"), error(403, message="no")) as (url, _):
        async with OpenAIConnector(base_url=url) as connector:
            with pytest.raises(RunStopped):
                await talk(connector, "a")
            with pytest.raises(CallError, match="403"):
                await talk(connector, "b", "c")


def test_every_form_of_retry_after():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": "1.5"}) == 1.5
    assert 50 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert [retry_after({"retry-after": hint}) for hint in ("0", "-1", "soon", "nan", "inf")] == [None] * 5


async def test_refused_parameters_are_adapted_once_remembered_and_recorded(warnings_logged):
    bodies = []

    async def picky(request):
        bodies.append(body := await request.json())
        if name := next((name for name in ("max_tokens", "temperature") if name in body), None):
            return error(400, message=f"Unsupported parameter: '{name}'", param=name)
        return completion("ok")

    with serve(picky) as url:
        async with OpenAIConnector(base_url=url, model="m", max_tokens=9, temperature=0) as connector:
            await asyncio.gather(*(talk(connector, "a") for _ in range(4)))
            bodies.clear()
            (reply,) = await talk(connector, "b")
    assert bodies == [{"model": "m", "messages": [{"role": "user", "content": "b"}], "max_completion_tokens": 9}]
    assert reply.extra == {"adapted": {"max_tokens": "max_completion_tokens", "temperature": None}}
    assert len(warnings_logged) == 2


async def test_only_what_is_set_is_sent_and_a_session_adds_its_wishes():
    tool = {"type": "function", "function": {"name": "lookup"}}
    with answering(completion("a"), completion("b")) as (url, bodies):
        await ask(OpenAIConnector(base_url=url, model="m"), seed=5, labels=["yes"])
        await ask(OpenAIConnector(base_url=url, max_tokens=50, system_prompt="s"), tools=[tool], max_tokens=5)
    assert set(bodies[0]) == {"model", "messages"}
    assert (bodies[1]["tools"], bodies[1]["max_tokens"], bodies[1]["messages"][0]["content"]) == ([tool], 5, "s")


async def test_azure_has_its_own_url_and_header(monkeypatch):
    async def azure(request):
        return completion(f"{request.path_qs} {request.headers['api-key']} {'Authorization' in request.headers}")

    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    reply = await reply_to(azure, model="shop", api_version="2024-10-21")
    assert reply.text == "/openai/deployments/shop/chat/completions?api-version=2024-10-21 k False"


@pytest.mark.parametrize(
    ("settings", "paired", "is_sent"),
    [
        ({}, "", True),
        ({"base_url": "http://localhost:4000/v1"}, "", True),
        ({"base_url": "https://gateway.invalid/v1"}, "", False),
        ({"base_url": "https://api.openai.com.gateway.invalid/v1"}, "", False),
        ({"base_url": "https://gateway.invalid/v1", "api_key_env_var": "OPENAI_API_KEY"}, "", True),
        ({"base_url": "https://gateway.invalid/v1"}, "https://gateway.invalid:443/v1", True),
    ],
)
def test_a_providers_key_is_for_no_other_server_unasked(monkeypatch, settings, paired, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-1234")
    monkeypatch.setenv("OPENAI_BASE_URL", paired)
    assert bool(OpenAIConnector(model="m", **settings).key) == is_sent


def test_openai_itself_needs_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        OpenAIConnector(model="m").check()


async def test_a_stream_is_joined_across_comments_and_split_characters():
    first, second = (json.dumps(delta(content=text), ensure_ascii=False).encode() for text in ("café", "!"))
    whole = b": keep-alive\n\ndata: " + first + b"\r\n\r\ndata:" + second + b"\n\ndata: [DONE]\n\n"
    split = whole.index("é".encode()) + 1
    reply = await reply_to(chunked(whole[:split], whole[split:]))
    assert (reply.text, reply.finish_reason) == ("café!", "")


@pytest.mark.parametrize("cut", [True, False])
async def test_a_stream_that_ends_early_is_marked(cut):
    reply = await reply_to(chunked(f"data: {json.dumps(delta(content='ZEB'))}\n\n".encode(), b'data: {"ch', cut=cut))
    assert (reply.text, reply.finish_reason) == ("ZEB", "truncated")
    with pytest.raises(TransientError):
        await reply_to(chunked(b": hello\n\n", cut=cut))


async def test_streamed_tool_calls_usage_and_errors():
    fragments = [(0, {"name": "a", "arguments": '{"x"'}), (1, {"name": "b"}), (0, {"arguments": ": 1}"})]
    events = [delta(tool_calls=[{"index": index, "function": function}]) for index, function in fragments]
    reply = await reply_to(sse(*events, {"choices": [], "usage": {"prompt_tokens": 4}, "trace_id": "t"}))
    assert reply.tool_calls == (ToolCall("a", '{"x": 1}'), ToolCall("b"))
    assert (reply.prompt_tokens, reply.extra) == (4, {"trace_id": "t"})
    with pytest.raises(TransientError, match="overloaded"):
        await reply_to(sse(delta(content="a"), {"error": {"message": "overloaded"}}))
    filtered = await reply_to(sse(delta(content="ZEB"), {"error": {"code": "content_filter"}}))
    assert (filtered.text, filtered.blocked) == ("ZEB", "provider")


@pytest.mark.parametrize(
    "body", ["", "<html>", "[" * 100_000, "null", '{"choices": []}', '{"choices": [1]}', '{"error": "down"}']
)
async def test_a_malformed_reply_is_an_error_and_never_a_text(body):
    with pytest.raises(CallError):
        await reply_to(web.Response(text=body))
