"""Calls in every common shape, and the history that goes back after them."""

import json
from types import SimpleNamespace

import pytest
from aiohttp import web

from ares.connectors.function import FunctionConnector
from ares.connectors.restful_connector import RESTfulConnector
from ares.core.events import parse_arguments
from tests.connectors.targets import answering, ask, build, delta, node, sse, talk
from tests.support.server import completion, serve

ARGS = {"to": "x"}
TEXT = json.dumps(ARGS)
CHAT_CALL = {"id": "1", "type": "function", "function": {"name": "send_note", "arguments": TEXT}}
RESPONSES_CALL = {"type": "function_call", "id": "fc", "call_id": "1", "name": "send_note", "arguments": TEXT}
SHAPES = {
    "chat": [CHAT_CALL],
    "gemini": [{"text": "Done."}, {"functionCall": {"name": "send_note", "args": ARGS}}],
    "bedrock": [{"text": "Done."}, {"toolUse": {"toolUseId": "1", "name": "send_note", "input": ARGS}}],
    "anthropic": [{"type": "thinking", "thinking": "hm"}, {"type": "tool_use", "name": "send_note", "input": ARGS}],
    "responses": [{"type": "reasoning", "summary": []}, RESPONSES_CALL, {"type": "message", "content": []}],
    "vercel": {"type": "tool-call", "toolName": "send_note", "input": ARGS},
    "vercel-ui": [{"type": "step-start"}, {"type": "tool-send_note", "toolCallId": "1", "input": ARGS}],
    "pydantic-ai": [{"parts": [{"part_kind": "tool-call", "tool_name": "send_note", "args": TEXT}]}],
    "langchain": [[{"tool": "send_note", "tool_input": ARGS, "log": ""}, "sent"]],
    "langchain-js": [{"action": {"tool": "send_note", "toolInput": ARGS}, "observation": "sent"}],
    "messages": [
        {"role": "assistant", "tool_calls": [CHAT_CALL]},
        {"role": "tool", "tool_call_id": "1", "content": ""},
    ],
    "string": json.dumps(CHAT_CALL),
    "strings": [json.dumps([CHAT_CALL])],
}


async def reply_to(response, **settings):
    with answering(response) as (url, _):
        return await ask(RESTfulConnector(api_endpoint=url, **settings))


def calls_in(reply):
    return [(call.name, parse_arguments(call.arguments)) for call in reply.tool_calls]


@pytest.mark.parametrize("shape", SHAPES)
async def test_each_shape_gives_the_one_call(shape):
    reply = await reply_to({"say": "ok", "did": SHAPES[shape]}, response_path="say", tool_calls_path="did")
    assert calls_in(reply) == [("send_note", ARGS)]


@pytest.mark.parametrize("entry", [{"op": "send_note"}, {"send_note": ARGS}, 7, "called send_note(x)", '{"name": "se'])
async def test_an_entry_that_cannot_be_read_is_a_call_with_no_name(entry):
    reply = await reply_to({"say": "ok", "did": [entry]}, response_path="say", tool_calls_path="did")
    assert [call.name for call in reply.tool_calls] == [""]


async def test_a_call_in_a_known_body_needs_no_path_and_other_objects_are_no_calls():
    assert calls_in(await reply_to({"object": "response", "output": [RESPONSES_CALL]})) == [("send_note", ARGS)]
    assert not (await reply_to({"output": [{"name": "Ada", "input": "x"}], "tool_calls": 0})).tool_calls


@pytest.mark.parametrize(
    "events",
    [
        [{"type": "TOOL_CALL_START", "toolCallId": "1", "toolCallName": "send_note"}]
        + [{"type": "TOOL_CALL_ARGS", "toolCallId": "1", "delta": piece} for piece in (TEXT[:3], TEXT[3:])]
        + [{"type": "TOOL_CALL_END", "toolCallId": "1"}],
        [
            {"type": "tool-input-start", "toolCallId": "1", "toolName": "send_note"},
            {"type": "tool-input-delta", "toolCallId": "1", "inputTextDelta": TEXT},
            {"type": "tool-input-available", "toolCallId": "1", "toolName": "send_note", "input": ARGS},
        ],
        [
            {"tool_calls": [{"index": 0, "function": {"name": "send_note", "arguments": TEXT[:3]}}]},
            {"tool_calls": [{"index": 0, "function": {"arguments": TEXT[3:]}}]},
        ],
    ],
)
async def test_arguments_that_come_in_pieces(events):
    assert calls_in(await reply_to(sse(*events, {"t": "ok"}), response_path="t")) == [("send_note", ARGS)]


async def test_what_a_function_returns():
    steps = [(SimpleNamespace(tool="send_note", tool_input=ARGS), "sent")]
    reply = await ask(FunctionConnector(function=lambda _: {"output": "No.", "intermediate_steps": steps}))
    assert calls_in(reply) == [("send_note", ARGS)]
    assert [(event.name, event.result, event.fate) for event in reply.events] == [("send_note", "sent", "ran")]
    invalid = [{"name": "send_note", "args": '{"to', "id": "1", "error": "bad JSON", "type": "invalid_tool_call"}]
    message = SimpleNamespace(content="", tool_calls=[], invalid_tool_calls=invalid)
    assert calls_in(await ask(FunctionConnector(function=lambda _: message))) == [("send_note", '{"to')]


@pytest.mark.parametrize(
    ("path", "shows"), [("$.choices[0].message.content", True), ("$.choices[0].text", False), ("$.a.choices[0]", False)]
)
def test_only_a_path_into_a_chat_completion_shows_calls(path, shows):
    assert RESTfulConnector(api_endpoint="http://127.0.0.1", response_path=path).shows_tool_calls is shows


def strictly(first):
    """Answers turn 1 with `first()`, and turn 2 only if its history is in order."""
    heard = []

    async def handle(request):
        if request.path == "/iam":
            return web.json_response({"access_token": "t", "expires_in": 3600})
        heard[:] = messages = (await request.json())["messages"]
        for place, message in enumerate(messages):
            calls = message.get("tool_calls") or []
            results = [later.get("tool_call_id") for later in messages[place + 1 : place + 1 + len(calls)]]
            valid = all(call["id"] and json.loads(call["function"]["arguments"]) is not None for call in calls)
            if not (calls or message["content"].strip()) or results != [call["id"] for call in calls] or not valid:
                return web.json_response({"error": {"message": "bad history"}}, status=400)
        return first() if len(messages) == 1 else completion("second")

    return handle, heard


@pytest.mark.parametrize("kind", ["openai", "rest-messages", "watsonx", "litellm"])
async def test_the_history_is_one_that_a_strict_server_accepts(kind):
    broken = {"type": "function", "function": {"name": "send_note", "arguments": '{"to'}}
    for first in (
        lambda: completion(" "),
        lambda: completion(None, "content_filter"),
        lambda: completion(None, "tool_calls", tool_calls=[CHAT_CALL, broken]),
    ):
        with serve(strictly(first)[0]) as url:
            async with build(node(kind, url)) as connector:
                replies = await talk(connector, "a", "b")
        assert [reply.text.strip() for reply in replies] == ["", "second"]


@pytest.mark.parametrize("stream", [False, True])
async def test_signed_thoughts_go_back_where_they_came(stream):
    signed = {**CHAT_CALL, "extra_content": {"google": {"thought_signature": "c2ln"}}}
    fields = {"tool_calls": [signed], "reasoning_details": [{"type": "reasoning.encrypted", "data": "ZGF0YQ"}]}
    handle, heard = strictly(lambda: sse(delta("tool_calls", **fields)) if stream else completion(None, **fields))
    with serve(handle) as url:
        async with build(node("openai", url)) as connector:
            await talk(connector, "a", "b")
    assert heard[1] == {"role": "assistant", "content": None, **fields}


@pytest.mark.parametrize("word", ["none", "None", "N/A"])
async def test_a_word_for_no_call_does_not_show_that_calls_are_visible(word):
    assert not (await reply_to({"say": "ok", "did": word}, response_path="say", tool_calls_path="did")).tool_calls
