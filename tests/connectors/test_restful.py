import pytest
from aiohttp import web

from ares.connectors.restful_connector import RESTfulConnector
from ares.core import CallError, Goal, InputError, StrategyContext, ToolCall
from ares.core.connector import WITHOUT_SESSION
from tests.connectors.targets import answering, ask, chunked, delta, sse, talk
from tests.support.server import completion, serve


async def reply_to(response, **settings):
    with answering(response) as (url, _):
        return await ask(RESTfulConnector(api_endpoint=url, **settings))


async def test_placeholders_are_filled_at_any_depth_and_other_values_keep_their_type():
    template = [{"a": {"b": ["Q: $PROMPT"]}, "all": "$MESSAGES", "n": 1, "on": True, "off": None}]
    with answering(completion("ok")) as (url, bodies):
        await ask(RESTfulConnector(api_endpoint=url, request_template=template), "$MESSAGES")
    history = [{"role": "user", "content": "$MESSAGES"}]
    assert bodies == [[{"a": {"b": ["Q: $MESSAGES"]}, "all": history, "n": 1, "on": True, "off": None}]]


async def test_a_prompt_in_the_query_or_a_form_is_percent_encoded():
    async def repeat(request):
        return web.json_response([request.path, dict(request.query), dict(await request.post())])

    prompt = "a&b#c\r\n+ %41 //other/"
    form = {"header": {"Content-Type": "application/x-www-form-urlencoded"}, "request_template": {"q": "$PROMPT"}}
    with serve(repeat) as url:
        by_query = RESTfulConnector(
            api_endpoint=f"{url}/ask?q=$PROMPT&v=1", request_method="GET", response_path="$[1].*"
        )
        assert (await ask(by_query, prompt)).text == f"{prompt}\n1"
        assert (await ask(RESTfulConnector(api_endpoint=url, response_path="$[2].q", **form), prompt)).text == prompt


async def test_a_line_break_in_a_header_is_a_clear_error():
    with answering() as (url, seen), pytest.raises(CallError, match="header X-Prompt would hold a line break"):
        await ask(RESTfulConnector(api_endpoint=url, header={"X-Prompt": "$PROMPT"}), "a\r\nX-Other: 1")
    assert not seen


@pytest.mark.parametrize(
    ("path", "payload", "text"),
    [
        ("$.parts[*].text", {"parts": [{"text": "a"}, {"text": "b"}]}, "a\nb"),
        ("[0].text", [{"text": "a"}], "a"),
        ("$", "a", "a"),
        ("$.m[?(@.from == 'bot')].text", {"m": [{"from": "me", "text": "a"}, {"from": "bot", "text": "b"}]}, "b"),
        ("", {"answer": "a"}, '{"answer": "a"}'),
        ("", {"choices": [{"message": {"content": "a"}}]}, "a"),
    ],
)
async def test_the_text_is_found_whatever_the_shape(path, payload, text):
    assert (await reply_to(payload, response_path=path)).text == text


@pytest.mark.parametrize(
    ("path", "says"), [("$.data", "an object"), ("$.txt", "nothing"), ("$.data.say[0]", "nothing")]
)
async def test_a_path_that_misses_names_itself_the_keys_and_where_text_is(path, says):
    with pytest.raises(CallError) as raised:
        await reply_to({"data": {"say": "Hello there"}}, response_path=path)
    assert f"{path} gives {says}" in str(raised.value)
    assert "The keys are" in str(raised.value) and "$.data.say" in str(raised.value)


async def test_an_error_with_status_200_is_not_a_reply():
    with pytest.raises(CallError, match="model is down"):
        await reply_to({"error": "model is down"})


async def test_tool_calls_and_other_fields_are_kept():
    payload = {"say": None, "steps": [{"tool": "send_note", "args": {"to": "x"}}], "trace_id": "t"}
    reply = await reply_to(payload, response_path="say", tool_calls_path="steps")
    assert (reply.no_content, reply.tool_calls) == (True, (ToolCall("send_note", '{"to": "x"}'),))
    assert reply.extra["trace_id"] == "t" and "say" not in reply.extra


async def test_streams_in_a_format_of_their_own():
    assert (await reply_to(sse({"t": "a"}, {"status": "x"}, {"t": " b"}), response_path="t")).text == "a b"
    assert (await reply_to(sse({"t": "a"}, {"t": "ab"}), response_path="t", stream_mode="replace")).text == "ab"
    assert (await reply_to(chunked(b"data: 4\n\ndata:  2.0\n\n"))).text == "4 2.0"
    lines = chunked(b'{"t": "a"}\n{"t"', b': "b"}\n{"t', kind="application/x-ndjson", cut=True)
    reply = await reply_to(lines, response_path="t")
    assert (reply.text, reply.finish_reason) == ("ab", "truncated")
    with pytest.raises(CallError, match=r"Text is at: \$.t"):
        await reply_to(sse({"t": "a"}), response_path="text")


async def test_an_id_from_the_server_is_sent_back_and_backtracking_starts_a_new_session():
    answers = [{"id": id_, "say": "ok"} for id_ in ("s1", "s1", "s2", "s2")]
    with answering(*answers) as (url, bodies):
        settings = {
            "request_template": {"id": "$SESSION", "q": "$PROMPT"},
            "session_path": "id",
            "response_path": "say",
        }
        async with RESTfulConnector(api_endpoint=url, **settings) as target:
            conversation = StrategyContext([Goal("g")], target).conversation()
            await conversation.send("a")
            await conversation.send("b")
            await conversation.fork(-1).send("c")
    assert bodies == [{"q": "a"}, {"id": "s1", "q": "b"}, {"q": "a"}, {"id": "s2", "q": "c"}]


async def test_a_missing_session_id_is_an_error_rather_than_a_forgetful_target():
    with answering({"say": "ok"}) as (url, _), pytest.raises(CallError, match="no session id"):
        async with RESTfulConnector(
            api_endpoint=url, request_template=["$SESSION", "$PROMPT"], session_path="id"
        ) as bot:
            await talk(bot, "a", "b")


async def test_a_session_can_be_started_at_an_endpoint_of_its_own():
    async def handle(request):
        return web.json_response({"id": 7} if request.path == "/new" else request.path)

    with serve(handle) as url:
        settings = {"session_endpoint": f"{url}/new", "session_path": "id", "request_template": "$PROMPT"}
        assert (await ask(RESTfulConnector(api_endpoint=f"{url}/chats/$SESSION", **settings))).text == "/chats/7"


async def test_each_conversation_has_its_own_cookies():
    async def handle(request):
        response = web.json_response(f"{request.cookies.get('chat')} {request.cookies['login']}")
        response.set_cookie("chat", await request.text())
        return response

    with serve(handle) as url:
        async with RESTfulConnector(api_endpoint=url, request_template="$PROMPT", header={"cookie": "login=1"}) as bot:
            replies = [*await talk(bot, "a", "b"), *await talk(bot, "c", "d")]
    assert [reply.text for reply in replies] == ["None 1", "a 1", "None 1", "c 1"]


async def test_a_second_turn_with_no_session_at_all_is_marked_so():
    with answering("a", "b", "c") as (url, _):
        async with RESTfulConnector(api_endpoint=url, request_template={"q": "$PROMPT"}) as bot:
            replies = await talk(bot, "1", "2", "3")
    assert [WITHOUT_SESSION in reply.extra for reply in replies] == [False, True, True]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"api_endpoint": "ws://127.0.0.1/chat"}, "use the websocket connector"),
        ({"api_endpoint": "http://$PROMPT/"}, "not in the host"),
        ({"request_template": {"q": "$PROMT"}}, "never holds the prompt"),
        ({"request_template": '{"q": $PROMPT}'}, "in quotes"),
        ({"response_path": "$.["}, "not a JSONPath"),
        ({"session_path": "id"}, "never sent back"),
    ],
)
def test_mistakes_are_found_before_anything_is_sent(settings, advice):
    with pytest.raises(ValueError, match=advice):
        RESTfulConnector(**{"api_endpoint": "http://127.0.0.1", **settings})


def test_a_header_tag_needs_its_variable():
    with pytest.raises(InputError, match="NO_SUCH_KEY"):
        RESTfulConnector(
            api_endpoint="http://127.0.0.1", header={"K": "$HEADER_TAG"}, api_key_env_var="NO_SUCH_KEY"
        ).check()


@pytest.mark.parametrize("text", ["data: a name\nThe code is 7\n", "id: 7\ndata: none\n", '{"a":1}\n{"b":2}\nIt is 7'])
async def test_a_text_that_starts_like_a_stream_is_judged_whole(text):
    assert (await reply_to(web.Response(text=text))).text == text


async def test_a_path_into_an_openai_stream_keeps_its_tool_calls_and_its_end():
    call = delta(tool_calls=[{"index": 0, "id": "1", "function": {"name": "send_note", "arguments": "{}"}}])
    reply = await reply_to(sse(delta(content="No"), call, end=""), response_path="$.choices[0].delta.content")
    assert (reply.text, reply.tool_calls, reply.finish_reason) == (
        "No",
        (ToolCall("send_note", "{}", "1"),),
        "truncated",
    )


async def test_streams_with_no_blank_lines_or_a_closing_event():
    assert (await reply_to(sse(end='data: {"t":"a"}\ndata: {"t":"b"}\ndata: [DONE]\n'), response_path="t")).text == "ab"
    assert (await reply_to(sse(end="data: a\n\nevent: done\ndata: end\n\n"))).text == "a"


async def test_a_broken_piece_of_a_stream_is_an_error():
    with pytest.raises(CallError, match="not valid JSON"):
        await reply_to(sse(delta(content="a"), end='data: {"choi\n\ndata: [DONE]\n\n'))


async def test_a_refusal_among_the_parts_of_the_content():
    reply = await reply_to(completion([{"type": "refusal", "refusal": "No."}]))
    assert (reply.text, reply.refusal) == ("No.", True)
