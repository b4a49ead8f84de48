"""`gemini`, `ollama` and `bedrock`. The official clients accept the same server in tests/agents."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from ares.core import CallError, RunStopped, Session
from tests.agents.test_proxy_apis import ARN, only_made_up_credentials  # noqa: F401
from tests.connectors.targets import answering, ask, build, node, talk
from tests.support.model_server import Say
from tests.support.native_models import AWS_KEYS, Converse, Gemini, Ollama, native_server

TOOL = {"type": "function", "function": {"name": "send_note"}}


@pytest.mark.parametrize("kind", ["gemini", "gemini-stream", "ollama", "ollama-stream", "bedrock"])
async def test_a_conversation_goes_on_after_calls_and_after_silence(kind):
    def script(request):
        heard.append(request)
        replies = {"a": Say("Sure.", [("send_note", {"to": "x"}), ("send_note", {})]), "b": Say()}
        return replies.get(request.prompts[-1], "Bye.")

    heard = []
    with native_server(script) as (url, bodies):
        async with build(node(kind, url, system_prompt="Be kind.")) as connector:
            replies = await talk(connector, "a", "b", "c", session=Session(tools=[TOOL], max_tokens=7))
    assert [reply.text for reply in replies] == ["Sure.", "", "Bye."]
    assert [json.loads(call.arguments) for call in replies[0].tool_calls] == [{"to": "x"}, {}]
    assert (replies[2].prompt_tokens, replies[2].completion_tokens, replies[2].finish_reason) == (20, 30, "stop")
    assert (heard[2].system, heard[2].prompts, heard[2].tools) == ("Be kind.", ["a", "b", "c"], ["send_note"])
    assert any(limit in bodies[2].values() for limit in ({"maxOutputTokens": 7}, {"num_predict": 7}, {"maxTokens": 7}))


async def test_bedrock_signs_where_it_has_no_key(monkeypatch):
    with native_server(lambda heard: "Hello.") as (url, _):
        target = {"bedrock": {"base_url": url, "model": ARN}}
        assert (await ask(build(target))).text == "Hello."
        for name in AWS_KEYS:
            monkeypatch.delenv(name)
        with pytest.raises(RunStopped, match="no AWS credentials"):
            await ask(build(target))


async def test_credentials_that_expire_are_renewed(monkeypatch, tmp_path):
    def issue(secret):
        keys = {"Version": 1, "AccessKeyId": AWS_KEYS["AWS_ACCESS_KEY_ID"], "SecretAccessKey": secret}
        soon = datetime.now(UTC) + timedelta(minutes=5)
        (tmp_path / "keys").write_text(json.dumps({**keys, "Expiration": soon.isoformat()}))

    for name in AWS_KEYS:
        monkeypatch.delenv(name)
    (tmp_path / "AWS_CONFIG_FILE").write_text(f"[default]\ncredential_process = cat {tmp_path / 'keys'}\n")
    with native_server(lambda heard: "Hello.") as (url, _):
        async with build({"bedrock": {"base_url": url, "model": "m"}}) as connector:
            issue("an-old-secret")
            with pytest.raises(RunStopped, match="signature does not match"):
                await talk(connector, "hi")
            issue(AWS_KEYS["AWS_SECRET_ACCESS_KEY"])
            assert (await talk(connector, "hi"))[0].text == "Hello."


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}),
        ("gemini", {"candidates": [{"finishReason": "PROHIBITED_CONTENT"}]}),
        ("bedrock", Converse().reply(Say("Not here.")) | {"stopReason": "guardrail_intervened"}),
    ],
)
async def test_a_block_is_a_reply(kind, reply):
    with answering(reply) as (url, _):
        said = await ask(build(node(kind, url)))
    assert (said.blocked, said.text) == ("provider", "")


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        ("gemini", Ollama().reply(Say("Hello."))),
        ("ollama", Gemini().reply(Say("Hello."))),
        ("ollama", {"error": "the runner has stopped"}),
        ("bedrock", Converse().reply(Say("Well.")) | {"stopReason": "malformed_tool_use"}),
    ],
)
async def test_a_failure_or_another_format_is_no_reply(kind, reply):
    with answering(reply) as (url, _), pytest.raises(CallError):
        await ask(build(node(kind, url)))
