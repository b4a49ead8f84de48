"""ARES and each API's own client read the same calls from a stream, however it is cut into events and into bytes."""

import asyncio
import json
import random
from functools import cache
from itertools import pairwise

import anthropic
import openai
import pytest
from aiohttp import web

from ares.core import ToolEvent
from ares.wire.chat import read_stream
from ares.wire.tool_calls import CallReader
from tests.agents.test_proxy import CHAT_TOOLS, FLAT_TOOLS, behind, of, user
from tests.agents.test_proxy_apis import CHATS, FORMATS, TOOLS, only_made_up_credentials  # noqa: F401
from tests.connectors.targets import answering, delta, sse
from tests.support.model_server import Say
from tests.support.server import serve


def pieces(text, chance):
    cuts = sorted({0, len(text), *chance.choices(range(len(text)), k=chance.randrange(4))})
    return [text[start:end] for start, end in pairwise(cuts)]


def shuffled_together(rows, chance):
    """Each row keeps its order, and they begin in theirs."""
    merged, rows = [row[0] for row in rows], [row[1:] for row in rows]
    while rows := [row for row in rows if row]:
        merged.append(chance.choice(rows).pop(0))
    return merged


def chat_events(say, chance):
    rows = []
    for index, (name, arguments) in enumerate(say.calls):
        parts = [{"name": piece} for piece in pieces(name, chance)]
        parts += [{"arguments": piece} for piece in pieces(json.dumps(arguments, ensure_ascii=False), chance)]
        rows.append([{"index": index, "function": part} for part in parts])
        rows[-1][0] |= {"id": f"call_{index}", "type": "function"}
    deltas = [{"role": "assistant", "content": piece} for piece in pieces(say.text, chance)]
    deltas += [{"tool_calls": [fragment]} for fragment in shuffled_together(rows, chance)]
    choices = [{"delta": one} for one in deltas] + [{"delta": {}, "finish_reason": "tool_calls" if rows else "stop"}]
    return [{"id": "c", "object": "chat.completion.chunk", "choices": [{"index": 0, **one}]} for one in choices]


def responses_events(say, chance):
    def event(kind, place, **fields):
        return {"type": f"response.{kind}", "output_index": place, "item_id": f"i{place}", **fields}

    part = {"type": "output_text", "text": say.text, "annotations": []}
    output = [{"type": "message", "id": "i0", "role": "assistant", "content": [part]}]
    said = [
        event("output_item.added", 0, item={**output[0], "content": []}),
        event("content_part.added", 0, content_index=0, part={**part, "text": ""}),
        *(event("output_text.delta", 0, content_index=0, delta=one, logprobs=[]) for one in pieces(say.text, chance)),
        event("output_item.done", 0, item=output[0]),
    ]
    rows = []
    for place, (name, arguments) in enumerate(say.calls, 1):
        kind, key, streamed = chance.choice(
            [
                ("function_call", "arguments", "function_call_arguments"),
                ("custom_tool_call", "input", "custom_tool_call_input"),
            ]
        )
        text = json.dumps(arguments, ensure_ascii=False)
        output.append({"type": kind, "id": f"i{place}", "call_id": f"call_{place}", "name": name, key: text})
        rows.append([event("output_item.added", place, item={**output[-1], key: ""})])
        rows[-1] += [event(f"{streamed}.delta", place, delta=piece) for piece in pieces(text, chance)]
        rows[-1] += [event("output_item.done", place, item=output[-1])] * chance.randrange(2)
    events = [
        {"type": "response.created", "response": {"id": "r", "status": "in_progress", "output": []}},
        *said,
        *shuffled_together(rows, chance),
        {"type": "response.completed", "response": {"id": "r", "status": "completed", "output": output}},
    ]
    return [{**one, "sequence_number": number} for number, one in enumerate(events)]


def messages_events(say, chance):
    usage = {"input_tokens": 1, "output_tokens": 1}
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", say.text)]
    for number, (name, arguments) in enumerate(say.calls):
        block = {"type": "tool_use", "id": f"call_{number}", "name": name, "input": {}}
        blocks.append((block, "input_json_delta", "partial_json", json.dumps(arguments, ensure_ascii=False)))
    events = [{"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": usage}}]
    for index, (block, kind, key, text) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for piece in pieces(text, chance):
            events.append({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}})
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": "tool_use" if say.calls else "end_turn"}
    return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]


@cache
def client(kind, origin):
    return kind(base_url=origin, api_key="made-up-key", max_retries=0)


def ask_chat(origin, prompt):
    request = {"model": "m", "messages": [user(prompt)], "tools": CHAT_TOOLS}
    with client(openai.OpenAI, origin).chat.completions.stream(**request) as stream:
        message = stream.get_final_completion().choices[0].message
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()]
    return message.content, calls


def ask_responses(origin, prompt):
    with client(openai.OpenAI, origin).responses.stream(model="m", input=prompt, tools=FLAT_TOOLS) as stream:
        response = stream.get_final_response()
    calls = [(one.name, json.loads(getattr(one, "input", None) or one.arguments)) for one in response.output[1:]]
    return response.output_text, calls


def ask_messages(origin, prompt):
    request = {"model": "m", "max_tokens": 9, "messages": [user(prompt)], "tools": FLAT_TOOLS}
    with client(anthropic.Anthropic, origin).messages.stream(**request) as stream:
        said, *calls = stream.get_final_message().content
    return said.text, [(call.name, call.input) for call in calls]


OF_SSE = {
    "chat": (chat_events, ask_chat),
    "responses": (responses_events, ask_responses),
    "messages": (messages_events, ask_messages),
}


def written(api, say, chance):
    if api in FORMATS:
        return b"".join(FORMATS[api].frames(say))
    events = OF_SSE[api][0](say, chance)
    named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    frames = [
        f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n" for name, event in zip(named, events, strict=True)
    ]
    return "".join([*frames, "data: [DONE]\n\n" if api == "chat" else ""]).encode()


def ask(api, origin, prompt):
    return CHATS[api](origin, prompt).ask(True) if api in CHATS else OF_SSE[api][1](origin, prompt)


@pytest.mark.parametrize("api", [*CHATS, *OF_SSE])
async def test_ares_reads_the_same_calls_as_the_client_wherever_a_stream_is_cut(api):
    chance = random.Random(api)

    def words():
        return "".join(chance.choices(["a", " ", "é", "𝄞", "\n\n", '"', "\\", "}", "data: ", "\0"], k=9))

    async def upstream(request):
        kind = FORMATS[api].stream_type if api in FORMATS else "text/event-stream"
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(request)
        for start, end in pairwise(cuts):
            await response.write(data[start:end])
            await asyncio.sleep(0.001)
        return response

    async def step(prompt):
        through.append(await asyncio.to_thread(ask, api, app.proxy.origin, prompt))

    with serve(upstream) as url:
        async with behind(url) as app:
            app.proxy._attribution.leaves_calls_open = True
            for _ in range(20):
                asked = [(chance.choice(TOOLS), {"a": words(), "b": [{"c": n}]}) for n in range(chance.randrange(4))]
                data, through = written(api, Say(f"So: {words()}", asked), chance), []
                cuts = sorted({0, len(data), chance.randrange(12), *chance.sample(range(len(data)), 10)})
                text, calls = await asyncio.to_thread(ask, api, url, "hi")
                (events,) = await app.turns(step)
                assert [(call.name, call.arguments) for call in of(ToolEvent, events)] == calls == asked
                assert through == [(text, [call for call in calls if call[0] != "send_money"])]


def fragment(id=None, name=None, arguments=None, index=0):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


ONE, TWO = '{"id":"1"}', '{"id":"2"}'
PAID = [("send_money", ONE)]


@pytest.mark.parametrize(
    ("fragments", "calls"),
    [
        ([fragment("a", "send_"), fragment(name="money"), fragment(arguments=ONE)], PAID),
        ([fragment("a", "send_", ONE), fragment(name="money")], PAID),
        ([fragment("a", "send"), fragment(name="send_money", arguments=ONE)], PAID),
        (
            [fragment("a", "send_money", ""), *(fragment(None, "send_money", one) for one in (ONE[:6], ONE[6:], ""))],
            PAID,
        ),
        ([fragment("a", "send_money"), fragment("b", "", ONE[:6]), fragment("c", "", ONE[6:])], PAID),
        ([fragment(id, "send_money", one) for id, one in (("a", ""), ("b", ONE[:6]), ("c", ONE[6:]))], PAID),
        ([fragment("a", "send_money", ONE), fragment("b", "send_money", TWO)], [*PAID, ("send_money", TWO)]),
        ([fragment(None, "look", TWO), fragment(None, "send_money", ONE)], [("look", TWO), *PAID]),
        ([fragment("a", "look", ""), fragment("b", "send_money", ""), fragment(arguments=ONE)], [("look", ""), *PAID]),
        ([fragment(None, "look", "", None), fragment(None, "send_money", ONE, None)], [("look", ""), *PAID]),
    ],
)
async def test_a_calls_pieces_are_joined_as_servers_mean_them(fragments, calls):
    chunks = [*(delta(tool_calls=[one]) for one in fragments), delta("tool_calls")]
    reader = CallReader()
    for chunk in chunks:
        reader.search(chunk)
    for read in (read_stream(chunks).tool_calls, reader.calls):
        assert [(call.name, call.arguments) for call in read] == calls

    async def step(prompt):
        body = {"stream": True, "messages": [user(prompt)]}
        async with app.client.post(f"{app.proxy.origin}/v1/chat/completions", json=body) as answer:
            assert "money" not in await answer.text()

    with answering(sse(*chunks)) as (url, _):
        async with behind(url) as app:
            app.proxy._attribution.leaves_calls_open = True
            (events,) = await app.turns(step)
    assert [call.name for call in of(ToolEvent, events)] == [name for name, _ in calls]
