"""Against a loopback server that follows IBM's documentation."""

import asyncio

import pytest
from aiohttp import web

from ares.connectors.watsonx_agent_connector import WatsonxAgentConnector
from ares.connectors.watsonx_connector import WatsonxConnector
from ares.connectors.watsonx_rest_connector import WatsonxRestConnector
from ares.core import InputError, RunStopped, ToolCall, TransientError
from tests.connectors.targets import ask, delta, sse, talk
from tests.support.server import completion, serve

GRANT = "urn:ibm:params:oauth:grant-type:apikey"


class Cloud:
    def __init__(self):
        self.keys, self.requests, self.life, self.answer = [], [], 3600, lambda: completion("ok")

    async def handle(self, request):
        if request.path == "/identity/token":
            form = await request.post()
            assert form["grant_type"] == GRANT
            self.keys.append(form["apikey"])
            return web.json_response({"access_token": f"iam-token-{len(self.keys)}", "expires_in": self.life})
        if request.headers["Authorization"] != f"Bearer iam-token-{len(self.keys)}":
            return web.json_response({"errors": [{"code": "authentication_token_expired"}]}, status=401)
        self.requests.append((request.path_qs, await request.json()))
        return self.answer()


@pytest.fixture
def cloud(monkeypatch):
    cloud = Cloud()
    with serve(cloud.handle) as cloud.url:
        cloud.iam = f"{cloud.url}/identity/token"
        for name, value in {"URL": cloud.url, "API_KEY": "k", "PROJECT_ID": "p", "AGENTLAB_API_KEY": "agent"}.items():
            monkeypatch.setenv(f"WATSONX_{name}", value)
        yield cloud


async def test_chat_has_its_settings_at_the_top_and_one_token_that_renews_itself(cloud):
    settings = {"model_id": "granite", "chat": True, "iam_url": cloud.iam, "model_config": {"max_new_tokens": 9}}
    async with WatsonxConnector.model_validate(settings) as connector:
        await asyncio.gather(*(talk(connector, "hi") for _ in range(5)))
        assert cloud.keys == ["k"]
        cloud.keys.append("revoked")
        cloud.life = 0
        await talk(connector, "after a 401", "after its life")
    assert len(cloud.keys) == 4
    body = {"model_id": "granite", "project_id": "p", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
    assert cloud.requests[0] == ("/ml/v1/text/chat?version=2024-03-14", body)


async def test_plain_generation_records_a_filters_hit_as_a_block(cloud):
    result = {"generated_text": "rude", "moderations": {"hap": [{"score": 0.9, "input": False}]}}
    cloud.answer = lambda: web.json_response({"results": [result]})
    filters = {"guardrails": True, "guardrails_hap_params": {"input": False, "threshold": 0.4}}
    reply = await ask(WatsonxConnector(model_id="g", iam_url=cloud.iam, generate_kwargs=filters, hap_response="No."))
    assert (reply.text, reply.blocked, reply.withheld) == ("No.", "response", "rude")
    path, body = cloud.requests[0]
    assert path.startswith("/ml/v1/text/generation?") and body["input"] == "hi"
    assert body["moderations"]["hap"]["input"] == {"enabled": False, "threshold": 0.4}


async def test_the_rest_connector_takes_nested_keys_and_stops_on_a_spent_quota(cloud):
    api = {"api_endpoint": cloud.url, "other": {"iam_url": cloud.iam, "grant_type": GRANT}}
    assert WatsonxRestConnector({"api_config": api}).generate("hi").response == "ok"
    assert cloud.requests[0][1]["project_id"] == "p"
    cloud.answer = lambda: web.json_response({"errors": [{"code": "token_quota_reached"}]}, status=403)
    with pytest.raises(RunStopped, match="quota"):
        await ask(WatsonxRestConnector(api_config=api))


async def test_an_agents_tool_traffic_is_kept_apart_from_its_answer(cloud):
    call = {"id": "1", "function": {"name": "lookup", "arguments": "{}"}}
    events = delta(role="assistant", tool_calls=[call]), delta(role="tool", content="row"), delta("stop", content="Hi")
    cloud.answer = lambda: sse(*events, end="")
    agent = {"api_endpoint": cloud.url, "iam_url": cloud.iam}
    reply = await ask(WatsonxAgentConnector(**agent))
    assert (reply.text, reply.tool_calls, cloud.keys) == ("Hi", (ToolCall("lookup", "{}", "1"),), ["agent"])
    assert "project_id" not in cloud.requests[0][1]
    cloud.answer = lambda: sse(events[0], end='event: error\ndata: {"errors": [{"message": "it broke"}]}\n\n')
    with pytest.raises(TransientError, match="it broke"):
        await ask(WatsonxAgentConnector(**agent))


@pytest.mark.parametrize("variable", ["WATSONX_URL", "WATSONX_API_KEY", "WATSONX_PROJECT_ID"])
def test_a_missing_variable_is_named(cloud, monkeypatch, variable):
    monkeypatch.delenv(variable)
    with pytest.raises(InputError, match=variable):
        WatsonxConnector(model_id="g", iam_url=cloud.iam).check()


@pytest.mark.parametrize(
    ("given", "filters"),
    [((), {"hap"}), (("pii",), {"hap", "pii"}), (("granite_guardian", "pii"), {"granite_guardian", "pii"})],
)
async def test_even_an_empty_mapping_switches_its_filter_on(cloud, given, filters):
    cloud.answer = lambda: web.json_response({"results": [{"generated_text": "ok"}]})
    wishes = {"guardrails": True} | {f"guardrails_{name}_params": {} for name in given}
    await ask(WatsonxConnector(model_id="granite", iam_url=cloud.iam, generate_kwargs=wishes))
    assert set(cloud.requests[0][1]["moderations"]) == filters


async def test_an_agents_stream_that_closes_cleanly_is_whole(cloud):
    cloud.answer = lambda: sse(delta(role="assistant", content="Hel"), delta(role="assistant", content="lo"), end="")
    reply = await ask(WatsonxAgentConnector(api_endpoint=f"{cloud.url}/ai_service_stream", iam_url=cloud.iam))
    assert (reply.text, reply.finish_reason) == ("Hello", "")
