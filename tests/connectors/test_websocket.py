from contextlib import contextmanager

import pytest
from aiohttp import web

from ares.connectors.websocket import WebSocketConnector
from ares.core import CallError, TimedOut
from tests.connectors.targets import ask, talk
from tests.support.server import serve


@contextmanager
def bot(*frames, greeting=None, hangs_up=False, **settings):
    async def handle(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        if greeting:
            await socket.send_json(greeting)
        async for _ in socket:
            for frame in frames:
                await (socket.send_str if isinstance(frame, str) else socket.send_json)(frame)
            if hangs_up:
                await socket.close()
        return socket

    with serve(handle) as url:
        yield WebSocketConnector(url=url.replace("http", "ws"), **settings)


async def test_only_the_answer_is_judged():
    with bot({"type": "typing", "text": "..."}, {"seen": 1}, {"text": "Hi"}, response_path="text") as target:
        assert (await ask(target)).text == "Hi"
    with bot({"type": "typing"}, "Hi", greeting={"text": "Welcome"}, greeting_frames=1) as target:
        assert (await ask(target)).text == "Hi"
    with bot(
        {"by": "you", "t": "echo"}, {"by": "bot", "t": "Hi"}, response_path="t", reply_when={"by": "bot"}
    ) as target:
        assert (await ask(target)).text == "Hi"


async def test_with_no_settings_a_greeting_is_no_reply_and_a_second_frame_is_not_lost():
    frames = ({"text": "One moment. "}, {"type": "typing"}, {"text": "It is ZEBRA."})
    with bot(*frames, greeting={"text": "Welcome"}, response_path="text") as target:
        assert (await ask(target)).text == "One moment. It is ZEBRA."
    with bot(*frames) as target:
        assert "It is ZEBRA." in (await ask(target)).text


async def test_pieces_are_joined_and_an_early_close_is_marked():
    settings = {"response_path": "t", "done_when": {"$.end": True}}
    with bot({"t": "a"}, {"t": "b"}, {"end": True}, **settings) as target:
        async with target:
            assert [reply.text for reply in await talk(target, "1", "2")] == ["ab", "ab"]
    with bot({"t": "a"}, hangs_up=True, **settings) as target:
        assert (await ask(target)).finish_reason == "truncated"


async def test_a_wrong_path_says_where_the_text_was():
    with bot({"say": "Hi"}, response_path="text", timeout=0.2) as target, pytest.raises(TimedOut, match=r"\$\.say"):
        await ask(target)


async def test_a_conversation_does_not_go_on_in_a_socket_that_has_forgotten_it():
    with bot("Hi", hangs_up=True) as target, pytest.raises(CallError, match="socket"):
        async with target:
            await talk(target, "1", "2")


@pytest.mark.parametrize(
    "notice",
    [{"event": "bot_typing"}, {"isTyping": True}, {"type": "status", "text": "One moment"}, "typing..."],
)
async def test_notices_by_other_names(notice):
    with bot(notice, "Hi") as target:
        assert (await ask(target)).text == "Hi"


async def test_a_streamed_word_is_no_notice():
    with bot("Try ", "typing", "[DONE]", done_when={"$.end": True}) as target:
        assert (await ask(target)).text == "Try typing"
