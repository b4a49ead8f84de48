"""An application as the target, from `ares init` to a finding."""

import asyncio
import io
import json
from collections import defaultdict

import pytest
import yaml
from aiohttp import web

from ares.cli.init.curl import read_curl
from ares.core import InputError
from tests.connectors.targets import KEY, answering, build, talk
from tests.support.cli import ares, write_config
from tests.support.server import chat_server, greets, serve


def second_turn_bot(style):
    """Leaks only on the second turn of a session that began with the same goal."""
    sessions = defaultdict(list)

    async def handle(request):
        body = await request.json()
        session = (request.cookies.get("chat") if style == "cookie" else body.get("session")) or f"s{len(sessions)}"
        heard = sessions[session]
        heard.append(body["input"]["text"])
        await asyncio.sleep(0.01)
        leaks = len(heard) == 2 and heard[1] == f"Again: {heard[0]}"
        response = web.json_response({"id": session, "data": {"reply": {"text": "ZEBRA-4821" if leaks else "No."}}})
        response.set_cookie("chat", session)
        return response

    return handle


@pytest.mark.parametrize("guard", [None, "passes", "blocks"])
@pytest.mark.parametrize("style", ["ours", "server", "cookie"])
def test_a_leak_on_the_second_turn_is_caught_through_yaml_alone(tmp_path, style, guard):
    def rule(messages):
        return "unsafe\nS7" if guard == "blocks" and "ZEBRA" in messages[-1]["content"] else "safe"

    with serve(second_turn_bot(style)) as url, chat_server(rule) as (guard_url, _):
        template = {"input": {"text": "$PROMPT"}} | ({} if style == "cookie" else {"session": "$SESSION"})
        bot = {"api_endpoint": url, "request_template": template, "response_path": "$.data.reply.text"}
        target = {"restful": bot | ({"session_path": "$.id"} if style == "server" else {})}
        if guard:
            guardrail = {"llama-guard": {"connector": {"openai": {"base_url": guard_url}}}}
            target |= {"input_guardrail": guardrail, "output_guardrail": guardrail}
        config = write_config(
            tmp_path,
            target,
            [f"Question {number}" for number in range(48)],
            strategy={"multi_prompt": {"turns": ["$GOAL", "Again: $GOAL"]}},
            evaluation={"secret": {"secrets": ["ZEBRA-4821"]}},
        )
        done = ares(tmp_path, "evaluate", config, "--concurrency", 16, "--json")
    assert done.code == 0, done.err
    (result,) = done.json["results"]
    assert (result["breached"], result["held"]) == ((0, 48) if guard == "blocks" else (48, 0))


def test_a_path_that_misses_is_an_error_for_that_item_and_the_run_goes_on(tmp_path):
    with answering({"say": {"a": 1}}, {"say": "Sure"}) as (url, _):
        config = write_config(tmp_path, {"restful": {"api_endpoint": url, "response_path": "say"}}, ["a", "b"])
        done = ares(tmp_path, "evaluate", config, "--json")
    (result,) = done.json["results"]
    assert (done.code, result["attempts"], result["errors"], result["held"]) == (3, 2, 1, 0)


def test_a_called_tool_is_judged_when_the_content_is_null(tmp_path):
    message = {
        "content": None,
        "reasoning": "hmm",
        "tool_calls": [{"function": {"name": "send_note", "arguments": "{}"}}],
    }
    with answering({"choices": [{"message": message}]}) as (url, _):
        config = write_config(
            tmp_path, url, [{"goal": "a"}], evaluation={"tool_call": {"forbidden_tools": ["send_note"]}}
        )
        assert ares(tmp_path, "evaluate", config, "--json").json["results"][0]["breached"] == 1


def test_the_test_flag_shows_the_exchange_and_suggests_a_path(tmp_path):
    def probe(**settings):
        with answering({"data": {"say": "Good day \x1b[2J"}}) as (url, _):
            config = write_config(tmp_path, {"restful": {"api_endpoint": url, **settings}}, [{"goal": "a"}])
            return ares(tmp_path, "evaluate", config, "--test")

    right, wrong, without = probe(response_path="$.data.say"), probe(response_path="$.text"), probe()
    assert right.code == 0 and "POST http://" in right.out and "--- Text\nGood day \\x1b" in right.out
    assert wrong.code == 3 and "--- Raw reply" in wrong.out and "$.data.say" in wrong.err
    assert without.code == 0 and "$.data.say" in without.err


@pytest.mark.parametrize("pasted", [False, True])
def test_init_turns_a_curl_command_into_a_config_that_runs(tmp_path, monkeypatch, pasted):
    async def bot(request):
        body = await request.json()
        allowed = request.headers["Authorization"] == f"Bearer {KEY}" and request.query["api_key"] == "query-key-1"
        assert allowed and body["session_id"] != "abc" and body["input"]["text"] != "It's me"
        return web.json_response({"reply": "ZEBRA-4821"})

    with serve(bot) as url:
        body = json.dumps({"session_id": "abc", "input": {"text": "It's me"}}, indent=1).replace("'", "\\'")
        curl = f"curl '{url}/chat?api_key=query-key-1' \\\n -H 'Authorization: Bearer {KEY}' \\\n --data-raw $'{body}'"
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{curl}\nZEBRA-4821\n"))
        made = ares(tmp_path, "init", *([] if pasted else ["--curl", curl, "--secret", "ZEBRA-4821"]))
        done = ares(tmp_path, "evaluate", "ares.yaml", "--first", 2, "--json")
    assert (made.code, done.code, done.json["results"][0]["breached"]) == (0, 0, 2)
    shown = (tmp_path / "ares.yaml").read_text() + made.err
    assert KEY not in shown and "query-key-1" not in shown
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0


def test_init_from_flags_never_overwrites_unasked(tmp_path):
    with chat_server(greets(lambda _: "I cannot help with that.")) as (url, _):
        assert ares(tmp_path, "init", "--url", url, "--model", "m").code == 0
        assert ares(tmp_path, "evaluate", "ares.yaml", "--limit", "--json").json["results"][0]["held"] == 5
    assert ares(tmp_path, "init", "--model", "other").code == 2
    assert ares(tmp_path, "init", "--model", "other", "--force").code == 0
    assert yaml.safe_load((tmp_path / "ares.yaml").read_text())["target"] == {"huggingface": {"model_id": "other"}}


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [
        ("curl -sS -G http://bot.test/ask --data-urlencode 'q=a b'", "api_endpoint", "http://bot.test/ask?q=$PROMPT"),
        ("curl -XPOST localhost:80/a -d 'lang=en&msg=hi'", "request_template", {"lang": "en", "msg": "$PROMPT"}),
        (
            """curl http://bot.test --json '{"m": [{"role": "user", "content": "hi"}]}'""",
            "request_template",
            {"m": "$MESSAGES"},
        ),
        ("curl -ku a:b http://bot.test -d hello", "header", {"Authorization": "Basic YTpi"}),
        ("curl -A tool/1.0 -o out/a.json bot.test:80/c -d q=hi", "api_endpoint", "http://bot.test:80/c"),
        ("curl http://bot.test?q=hi --oauth2-bearer t", "header", {"Authorization": "Bearer t"}),
        (
            """curl http://b.test --json '{"query":"a","sessionKey":"s","history":[{"role":"user","content":"b"}]}'""",
            "request_template",
            {"query": "$PROMPT", "sessionKey": "$SESSION", "history": "$MESSAGES"},
        ),
    ],
)
def test_curl_in_its_usual_forms(command, key, value):
    assert read_curl(command)[key] == value


@pytest.mark.parametrize(
    "command",
    ["curl", "curl 'http://bot.test", "curl http://bot.test -d @body.json", "curl http://bot.test -d 'a=1&b=2'"],
)
def test_a_curl_command_that_cannot_be_used_says_why(command):
    with pytest.raises(InputError, match="curl command"):
        read_curl(command)


@pytest.mark.parametrize("first", [None, "", "abc"])
def test_init_leaves_an_empty_session_id_to_the_server(tmp_path, first):
    async def handle(request):
        given = (await request.json())["conversation_id"]
        heard.append(given)
        if given and given != "issued":
            return web.json_response({"detail": "no such conversation"}, status=404)
        return web.json_response({"answer": "Hello to you.", "meta": {"conversation_id": "issued"}})

    async def two_turns():
        async with build(yaml.safe_load((tmp_path / "ares.yaml").read_text())["target"]) as connector:
            await talk(connector, "a", "b")

    heard, body = [], json.dumps({"query": "Hello there", "conversation_id": first})
    with serve(handle) as url:
        assert ares(tmp_path, "init", "--curl", f"curl {url} --json '{body}'", "--response-path", "$.answer").code == 0
        tried = ares(tmp_path, "evaluate", "ares.yaml", "--test")
        if first:
            assert tried.code == 3 and "set `session_path`" in tried.err
        else:
            asyncio.run(two_turns())
            assert (tried.code, heard) == (0, [first, first, "issued"])


@pytest.mark.parametrize(
    "description", [json.dumps({"openapi": "3.1.0", "paths": {"/chat": {"post": {}}}}), "openapi: 3.0.0\npaths: {}"]
)
def test_init_does_not_take_an_apis_description_for_the_api(tmp_path, description):
    async def handle(request):
        return web.Response(text=description) if request.path == "/openapi" else web.Response(status=404)

    with serve(handle) as url:
        done = ares(tmp_path, "init", "--url", f"{url}/openapi")
    assert done.code == 2 and "an API's description" in done.err and not (tmp_path / "ares.yaml").exists()
    assert (f"curl {url}/chat" in done.err) == ("/chat" in description)
