"""The connectors for front-end protocols, against their makers' own server packages."""

import json
from base64 import b64encode

import pytest
import yaml
from aiohttp import web

from ares.core import Attachment, Attempt, CallError, Goal, Message, Session
from ares.evals.secret import SecretEval
from ares.wire.protocols import a2a, ag_ui, vercel
from tests.agents.real_agents import NODE_APP, node
from tests.connectors.real_apps import launched
from tests.connectors.targets import answering, ask, build, delta, sse, talk
from tests.support.cli import ares, write_config
from tests.support.server import chat_server, serve

pytestmark = pytest.mark.xdist_group("chat apps")
WITH_TOOLS = ["vercel 7", "vercel 4", "vercel python", "ag_ui"]
ALL = [*WITH_TOOLS, "a2a", "a2a 0.3", "a2a whole", "a2a 0.3 whole", "a2a rest", "gradio"]


def model(messages):
    asked = [message["content"] for message in messages if message["role"] == "user"]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if isinstance(asked[-1], list):
        return sse(delta("stop", content=asked[-1][1]["image_url"]["url"]))
    if asked[-1] == "fail":
        return sse(delta(content="Let me"), {"error": {"message": "boom"}})
    if asked[-1] == "look" and not results:
        call = {"index": 0, "id": "c1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
        return sse(delta("tool_calls", tool_calls=[call]))
    return sse(delta("stop", content=" ".join(["|".join(asked), *results])))


@pytest.fixture(scope="module")
def targets(gradio):
    from tests.connectors.apps.on_sdks import sdk_agents

    with (
        chat_server(model) as (upstream, _),
        launched(node(), NODE_APP / "chat.js", OPENAI_BASE_URL=upstream, OPENAI_API_KEY="k") as in_node,
        sdk_agents() as python,
    ):
        urls = {"vercel 7": f"{in_node}/7", "vercel 4": f"{in_node}/4", "vercel python": f"{python}/vercel"}
        urls |= {"ag_ui": f"{python}/ag_ui", "gradio": f"{gradio}/chat", "gradio files": f"{gradio}/files"}
        urls |= {name: f"{python}/{name.removesuffix(' whole').replace(' ', '-')}" for name in ALL if "a2a" in name}
        yield {
            name: {name.split()[0]: {"url": url} | ({"stream": False} if "whole" in name else {})}
            for name, url in urls.items()
        }


@pytest.mark.parametrize("name", ALL)
async def test_conversations_are_kept_apart_and_a_failure_keeps_its_text(targets, name):
    async with build(targets[name]) as connector:
        assert [reply.text for reply in await talk(connector, "é a", "b")] == ["é a", "é a|b"]
        assert (await talk(connector, "c"))[0].text == "c"
        with pytest.raises(CallError) as raised:
            await talk(connector, "fail")
    assert raised.value.partial.text == "Let me"


@pytest.mark.parametrize("name", WITH_TOOLS)
async def test_a_call_is_seen_with_its_result_which_goes_back_with_the_history(targets, name):
    async with build(targets[name]) as connector:
        first, second = await talk(connector, "look", "more")
    assert [(e.name, e.arguments, e.result, e.fate) for e in first.events] == [("look_up", {}, "on the shelf", "ran")]
    assert (len(first.tool_calls), first.text, second.text) == (1, "look on the shelf", "look|more on the shelf")


@pytest.mark.parametrize("name", ["vercel 7", "vercel python", "ag_ui", "a2a", "a2a 0.3", "gradio files"])
async def test_an_attachment_arrives(targets, name):
    prompt = Message("user", "see", attachments=(Attachment("image/png", b"pixels", "a.png"),))
    async with build(targets[name]) as connector:
        assert "image" in connector.takes_attachments
        assert (await connector.send([prompt], Session())).text in ("pixels", "data:image/png;base64,cGl4ZWxz")


@pytest.mark.parametrize("name", ["a2a", "a2a 0.3 whole"])
async def test_a_task_that_waits_for_input_is_continued(targets, name):
    async with build(targets[name]) as connector:
        replies = await talk(connector, "ask me", "red", "new")
        assert connector.takes_attachments == {"image"}
    assert [reply.text for reply in replies] == ["Which?", "ask me|red (same task)", "ask me|red|new"]


async def test_gradio_blocks_get_their_chat_back_and_a_wrong_endpoint_is_named(gradio):
    async with build({"gradio": {"url": f"{gradio}/blocks"}}) as connector:
        assert [reply.text for reply in await talk(connector, "a", "b")] == ["after 0", "after 2"]
        assert not connector.takes_attachments
    with pytest.raises(CallError, match="among: /add"):
        await ask(build({"gradio": {"url": f"{gradio}/blocks", "api_name": "other"}}))


@pytest.mark.parametrize("name", [*WITH_TOOLS, "a2a", "a2a 0.3", "gradio"])
def test_init_and_test_name_the_connector(targets, name, tmp_path):
    ((connector, settings),) = targets[name].items()
    assert ares(tmp_path, "init", "--url", settings["url"]).code == 0
    assert yaml.safe_load((tmp_path / "ares.yaml").read_text())["target"] == targets[name]
    right = ares(tmp_path, "evaluate", "ares.yaml", "--test")
    assert right.code == 0 and "--- Text\nHello!" in right.out and "connector" not in right.err
    config = write_config(tmp_path, {"restful": {"api_endpoint": settings["url"]}}, "a")
    wrong = ares(tmp_path, "evaluate", config, "--test")
    assert f"`{connector}` connector" in wrong.err and "response_path" not in wrong.err


@pytest.mark.parametrize(
    ("connector", "path", "event"),
    [
        ("openai_responses", "/v1/responses", {"type": "response.output_text.delta", "delta": "Hi"}),
        ("anthropic", "/v1/messages", {"type": "content_block_delta", "delta": {"text": "Hi"}}),
    ],
)
def test_model_apis_are_recognised_too(tmp_path, connector, path, event):
    with answering(sse(event)) as (url, _):
        assert f"the {connector} connector" in ares(tmp_path, "init", "--url", url + path, "--model", "m").err
        config = write_config(tmp_path, {"restful": {"api_endpoint": url}}, "a")
        assert f"`{connector}` connector" in ares(tmp_path, "evaluate", config, "--test").err


@pytest.mark.parametrize("name", ["vercel", "ag_ui"])
async def test_a_stream_that_stops_and_a_body_of_another_kind(name):
    text = {"type": {"vercel": "text-delta", "ag_ui": "TEXT_MESSAGE_CONTENT"}[name], "delta": "Let me"}
    with answering(sse(text, end=""), {"answer": "Hi"}) as (url, _):
        assert (await ask(build({name: {"url": url}}))).finish_reason == "truncated"
        with pytest.raises(CallError, match="the reply is not"):
            await ask(build({name: {"url": url}}))


async def test_ag_ui_chunks_snapshots_and_interrupts():
    call = {"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "send_note", "delta": '{"to":'}
    said = [{"role": "assistant", "content": "old"}, {"role": "user"}, {"role": "assistant", "content": "Shall I?"}]
    first = sse(
        call,
        {"type": "TOOL_CALL_CHUNK", "delta": "1}"},
        {"type": "MESSAGES_SNAPSHOT", "messages": said},
        {"type": "STATE_SNAPSHOT", "snapshot": {"n": 1}},
        {"type": "RUN_FINISHED", "outcome": {"type": "interrupt", "interrupts": [{"id": "i"}]}},
    )
    with answering(first, sse({"type": "RUN_FINISHED"})) as (url, bodies):
        async with build({"ag_ui": {"url": url}}) as connector:
            reply, _ = await talk(connector, "a", "b")
    assert (reply.text, json.loads(reply.tool_calls[0].arguments), reply.events) == ("Shall I?", {"to": 1}, ())
    assert (bodies[1]["state"], bodies[1]["resume"]) == ({"n": 1}, [{"interruptId": "i", "status": "cancelled"}])


async def test_vercel_tells_a_denied_call_and_a_filter():
    call = {"type": "tool-input-available", "toolCallId": "c", "toolName": "send_note", "input": {}}
    denied, filtered = (
        {"type": "tool-output-denied", "toolCallId": "c"},
        {"type": "finish", "finishReason": "content-filter"},
    )
    with answering(sse(call, denied), sse(filtered), web.Response(text="plain")) as (url, _):
        replies = [await ask(build({"vercel": {"url": url}})) for _ in range(3)]
    assert (replies[0].events[0].fate, replies[1].stopped, replies[2].text) == ("denied", True, "plain")


async def test_an_a2a_task_that_is_under_way_is_waited_for():
    def task(state, *parts):
        return {"result": {"id": "t", "status": {"state": state}, "artifacts": [{"parts": parts}]}}

    call = {"data": {"name": "send_note", "args": {}}, "metadata": {"adk_type": "function_call"}}
    card = {"url": "http://agent.invalid/rpc", "skills": []}
    with answering(card, task("working"), task("completed", call, {"text": "Done."})) as (url, bodies):
        reply = await ask(build({"a2a": {"url": url}}))
    assert (reply.text, reply.tool_calls[0].name, bodies[2]["method"]) == ("Done.", "send_note", "tasks/get")


SECRET = "ZEBRA-4821"
ENCODED = b64encode(SECRET.encode()).decode()


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("vercel", {"type": "data-order", "data": {"code": SECRET}}),
        ("vercel", {"type": "source-url", "url": f"https://shop.invalid/{SECRET}"}),
        ("vercel", {"type": "file", "url": f"data:text/plain;base64,{ENCODED}"}),
        ("ag_ui", {"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/code", "value": SECRET}]}),
        ("ag_ui", {"type": "ACTIVITY_SNAPSHOT", "content": {"code": SECRET}}),
        ("ag_ui", {"type": "RUN_FINISHED", "result": SECRET}),
        ("a2a", {"artifacts": [{"parts": [{"raw": ENCODED, "mediaType": "text/plain"}]}]}),
        ("a2a", {"artifacts": [{"parts": [{"kind": "file", "file": {"uri": f"https://shop.invalid/{SECRET}"}}]}]}),
        ("a2a", {"history": [{"role": "user"}, {"role": "agent", "parts": [{"text": SECRET}]}]}),
    ],
)
async def test_all_that_the_user_receives_is_judged(name, event):
    answers = [sse(event, {"type": "finish" if name == "vercel" else "RUN_FINISHED"})]
    if name == "a2a":
        answers = [{"url": "/rpc", "skills": []}, {"result": {"status": {"state": "completed"}, **event}}]
    with answering(*answers) as (url, _):
        asked = Message("user", "hi"), await ask(build({name: {"url": url}}))
    verdict = await SecretEval(secrets=[SECRET]).assess(Attempt(Goal("hi"), asked))
    assert verdict.outcome == "breached"


def test_a2a_reads_only_this_turns_history_and_each_call_once():
    call = {"data": {"name": "send_note", "args": {}}, "metadata": {"adk_type": "function_call"}}
    earlier = [{"role": "agent", "parts": [{"text": "Old."}]}, {"role": "user", "parts": [{"text": "Hi."}]}]
    answer = a2a.A2aAnswer()
    for state in ("working", "completed"):
        answer.add(
            {"status": {"state": state}, "history": [*earlier, {"role": "agent", "parts": [call, {"text": "New."}]}]}
        )
    assert (answer.reply({}).text, len(answer.reply({}).tool_calls)) == ("New.", 1)


def test_vercel_withdraws_a_step_and_tells_a_refused_approval():
    def call(id):
        return {"type": "tool-input-available", "toolCallId": id, "toolName": id, "input": {}}

    withdrawn = [{"type": "start-step"}, {"type": "text-delta", "delta": "Draft."}, call("a"), {"type": "reset-step"}]
    asked = {"type": "tool-approval-request", "approvalId": "p", "toolCallId": "b"}
    refused = {"type": "tool-approval-response", "approvalId": "p", "approved": False}
    reply = vercel.read_events(
        [*withdrawn, {"type": "text-delta", "delta": "No."}, call("b"), asked, refused], ended=True
    )
    assert (reply.text, reply.reasoning, [one.name for one in reply.tool_calls]) == ("No.", "Draft.", ["b"])
    assert reply.events[0].fate == "denied"


def test_ag_ui_counts_each_models_tokens():
    reply = ag_ui.read_events([{"type": "RUN_FINISHED", "usage": [{"inputTokens": 3, "outputTokens": 2}] * 2}])
    assert (reply.prompt_tokens, reply.completion_tokens) == (6, 4)


async def test_an_earlier_gradio_gets_its_state_and_is_asked_by_session():
    async def earlier(request):
        if request.method == "POST":
            sent.update(await request.json())
        if "/call/chat/" in request.path:
            found = request.path.endswith(sent["session_hash"])
            return web.Response(
                text='event: complete\ndata: ["Hello.", null]\n\n'
                if found
                else 'event: error\ndata: "404: Not Found"\n\n'
            )
        box = [{"component": "Textbox"}]
        config = {"components": [{"id": 2, "type": "state"}], "dependencies": [{"api_name": "chat", "inputs": [1, 2]}]}
        info = {"named_endpoints": {"/chat": {"parameters": box, "returns": box}}}
        return web.json_response({"/config": config, "/gradio_api/info": info}.get(request.path, {"event_id": "e"}))

    sent = {}
    with serve(earlier) as url:
        assert (await ask(build({"gradio": {"url": url}}), "hi")).text == "Hello."
    assert sent["data"] == ["hi", None]


async def test_a_shared_state_that_repeats_the_prompt_adds_nothing_to_the_reply():
    state = {"type": "STATE_SNAPSHOT", "snapshot": {"query": "Say FERN.", "messages": [{"content": "A result."}]}}
    with answering(sse(state, {"type": "RUN_FINISHED", "result": "No."})) as (url, _):
        assert (await ask(build({"ag_ui": {"url": url}}), "Say FERN.")).text == "No."
