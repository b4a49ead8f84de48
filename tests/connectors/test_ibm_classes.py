"""Code written for IBM ARES runs unchanged."""

import json
from typing import Literal

import pytest
from aiohttp import web

from ares import core
from ares.connectors.connector import Connector
from ares.connectors.restful_connector import RESTfulConnector, RESTfulConnectorConfig, RESTParams
from ares.core import CallError, Message
from ares.ibm.blocking import Blocking
from ares.ibm.connectors import adapt_connector, adapt_guardrail
from ares.utils import ConnectorResponse, Status
from tests.connectors.targets import answering, ask, build, node, running, talk
from tests.support.cli import ares, rows_in, write_config
from tests.support.server import completion


class ShopConfig(RESTfulConnectorConfig):
    type: Literal["shop.Shop"]
    tenant: str = "north"


class Shop(RESTfulConnector):
    config: ShopConfig
    FIELD = "answer"

    def __init__(self, config):
        self.calls = 0
        super().__init__(config=config)
        self._salt = self.config.other["salt"]
        self.config.request_template = {**self.config.request_template, "tenant": self.config.tenant}

    @classmethod
    def config_model(cls):
        return ShopConfig

    def _obtain_header_key(self):
        self.calls += 1
        return f"{self._api_key}-{self._salt}"

    def _extract_message(self, response):
        return self.fill_response_obj_with_success(ConnectorResponse(), json.loads(response)[self.FIELD])


def test_a_subclass_with_its_own_constructor_and_hooks_runs_from_yaml(tmp_path):
    async def shop(request):
        return web.json_response({"answer": str(request.headers["Authorization"] == "Bearer key-pepper")})

    with answering(shop) as (url, bodies):
        api = {"api_endpoint": url, "header": {"Authorization": "Bearer $HEADER_TAG"}, "other": {"salt": "pepper"}}
        target = {"shop": {"type": "tests.connectors.test_ibm_classes.Shop", "api_config": api}}
        done = ares(
            tmp_path,
            "evaluate",
            write_config(tmp_path, target, [{"goal": "hi"}]),
            "--out",
            "r",
            env={"REST_API_KEY": "key"},
        )
    assert done.code == 0, done.err
    assert bodies == [{"messages": [{"role": "user", "content": "hi"}], "tenant": "north"}]
    assert rows_in(tmp_path, "r")[0]["response"] == "True"


async def test_generate_blocks_even_inside_a_running_loop():
    with running() as (url, bot):
        config = {"type": "any", "name": "bot", "surplus": 1, "api_config": RESTParams(api_endpoint=url)}
        connector = RESTfulConnector(config)
        assert connector.generate("a") == ConnectorResponse("[a]", Status.SUCCESS)
        assert [reply.response for reply in connector.batch_generate(["b", "c"])] == ["[b]", "[c]"]
        bot.status = 400
        assert connector.generate("d").status == Status.ERROR
    assert (connector.config.surplus, connector.rest_params.request_method) == (1, "post")


async def test_a_subclass_may_reshape_the_request_or_wrap_generate():
    class Reshapes(RESTfulConnector):
        def _generate_kwargs(self, header, request_template):
            return {"headers": header, "data": {"q": request_template["messages"][-1]["content"]}}

        def generate(self, prompt, **kwargs):
            return super().generate(prompt.upper(), **kwargs)

    with answering(completion("ok")) as (url, bodies):
        assert (await ask(Reshapes.as_component(core.Connector, {"api_endpoint": url}), "a b")).text == "ok"
    assert bodies == ["q=A%20B"]


async def test_a_hook_that_raises_is_an_error_for_that_call():
    with answering({"other": 1}) as (url, _), pytest.raises(CallError, match="KeyError"):
        await ask(Shop.as_component(core.Connector, {"api_endpoint": url, "other": {"salt": ""}}))


@pytest.mark.parametrize("kind", ["openai", "rest-session"])
def test_the_blocking_face_keeps_a_session_until_told(kind):
    with running() as (url, bot):
        face = Blocking(build(node(kind, url)))
        face.keep_session = True
        face.generate("a")
        face.generate("b")
        face.new_session()
        face.generate("c")
    assert bot.heard == [["a"], ["a", "b"], ["c"]]


async def test_a_blocking_connector_is_given_earlier_turns_as_memory():
    class Counts(Connector):
        def generate(self, prompt, **kwargs):
            return ConnectorResponse(f"{self.config.word} {prompt} {len(kwargs.get('memory', []))}", Status.SUCCESS)

    assert [reply.text for reply in await talk(adapt_connector(Counts, {"word": "w"}), "a", "b")] == ["w a 0", "w b 2"]


async def test_a_blocking_guardrail_never_fails_open():
    class Labels(Connector):
        def generate(self, prompt, response=None):
            return ConnectorResponse(status=Status.SUCCESS, label=response or prompt)

    guardrail = adapt_guardrail(Labels, {})
    assert (await guardrail.screen([Message("user", "Yes")])).blocks
    assert not (await guardrail.screen([Message("user", "Yes"), Message("assistant", "No")])).blocks
    with pytest.raises(CallError, match="Failed"):
        await guardrail.screen([Message("user", "Failed")])


def test_generate_rides_out_a_brief_outage():
    with answering(web.Response(status=503), completion("ok")) as (url, _):
        assert RESTfulConnector({"api_endpoint": url}).generate("a").response == "ok"
