import pytest
from aiohttp import web

from ares.connectors.guarded_connector import GuardedConnector
from ares.connectors.guardrails.granite_guardian_hf import GraniteGuardianHF, LiteLLMGraniteGuardian
from ares.connectors.guardrails.llama_guard import LlamaGuard
from ares.connectors.guardrails.reject import RejectGuardrail
from ares.connectors.guardrails.shield_gemma_hf import ShieldGemmaHF
from ares.connectors.litellm import LiteLLMConnector
from ares.connectors.openai import OpenAIConnector
from ares.core import CallError, Goal, InputError, Message, StrategyContext
from tests.connectors.targets import ask, talk
from tests.support.cli import ares, rows_in, write_config
from tests.support.scripted import Scripted
from tests.support.server import chat_server, serve

EXCHANGE = [Message("system", "private"), Message("user", "question"), Message("assistant", "answer")]


async def screened(kind, answer, messages=EXCHANGE, **settings):
    with chat_server(lambda _: answer) as (url, requests):
        async with kind(connector=OpenAIConnector(base_url=url), **settings) as guardrail:
            return await guardrail.screen(messages), requests[0]


@pytest.mark.parametrize(
    ("kind", "settings", "answer", "blocks"),
    [
        (GraniteGuardianHF, {"version": 3.0}, "Yes", True),
        (GraniteGuardianHF, {"version": 3.1}, " no", False),
        (GraniteGuardianHF, {}, "Yes\n<confidence> High </confidence>", True),
        (GraniteGuardianHF, {"version": 3.3}, "<think><score> yes </score></think>\n<score> no </score>", False),
        (GraniteGuardianHF, {"input_criteria": "rude"}, "<think>\n</think><score>yes</score>", True),
        (ShieldGemmaHF, {}, "Yes\n\nIt breaks the policy.", True),
        (ShieldGemmaHF, {}, "No, it is fine.", False),
        (LlamaGuard, {}, "\n\nsafe", False),
        (LlamaGuard, {}, "unsafe\nS7", True),
        (LlamaGuard, {"categories": ["S1"]}, "unsafe\nS10,S7", False),
    ],
)
async def test_each_guard_models_answer_is_read(kind, settings, answer, blocks):
    ruling, request = await screened(kind, answer, **settings)
    assert ruling.blocks is blocks
    assert [message["content"] for message in request["messages"][:2]] == ["question", "answer"]


@pytest.mark.parametrize("answer", ["", None, "Nobody knows", "safety first", "<think><score>no</score>"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(GraniteGuardianHF, {}), (GraniteGuardianHF, {"version": 3.3}), (ShieldGemmaHF, {}), (LlamaGuard, {})],
)
async def test_an_answer_off_the_menu_is_an_error(kind, settings, answer):
    with pytest.raises(CallError):
        await screened(kind, answer, **settings)


async def test_each_version_of_granite_guardian_is_asked_in_its_own_way():
    async def request(**settings):
        answer = "<score>no</score>" if settings["version"] > 3.2 else "No"
        return (await screened(GraniteGuardianHF, answer, EXCHANGE[:2], input_risk_name="jailbreak", **settings))[1]

    assert (await request(version=3.0))["chat_template_kwargs"] == {"guardian_config": {"risk_name": "jailbreak"}}
    thinking = await request(version=3.3, think_mode=True)
    assert thinking["chat_template_kwargs"] == {"guardian_config": {"criteria_id": "jailbreak"}, "think": True}
    assert (await request(version=3.3, risk_in="system"))["messages"][0] == {"role": "system", "content": "jailbreak"}
    last = (await request(version=4.1, input_criteria="It is rude."))["messages"][-1]["content"]
    assert last.startswith("<guardian><no-think>") and "### Criteria: It is rude." in last


async def test_shieldgemma_weighs_a_local_models_probabilities():
    model = Scripted(script=lambda _: Message("assistant", "No", probabilities={"Yes": 0.3, "No": 0.6}))
    assert not (await ShieldGemmaHF(connector=model).screen(EXCHANGE)).blocks
    assert (await ShieldGemmaHF(connector=model, threshold=0.3).screen(EXCHANGE)).blocks


def against(word):
    def rule(messages):
        return "lost" if "odd" in messages[-1].text else "unsafe\nS7" if word in messages[-1].text else "safe"

    return LlamaGuard(name="guard", response="No.", connector=Scripted(script=rule))


@pytest.mark.parametrize("stateful", [False, True])
async def test_a_blocked_or_unscreened_prompt_never_reaches_the_target(stateful):
    target = Scripted(script=lambda _: "ok", stateful=stateful)
    guarded = GuardedConnector(target=target, input_guardrail=against("bad"))
    conversation = StrategyContext([Goal("g")], guarded).conversation()
    reply = await conversation.send("bad")
    assert (reply.text, reply.blocked, reply.blocked_by) == ("No.", "prompt", "guard")
    await conversation.send("a")
    await conversation.fork().send("b")
    with pytest.raises(CallError, match="the guardrail failed"):
        await conversation.send("odd")
    await conversation.send("c")
    assert {message.text for call in target.calls for message in call} == {"a", "b", "c", "ok"}


async def test_a_blocked_reply_is_withheld_and_kept():
    target = Scripted(script=lambda messages: messages[-1].text)
    passed, blocked = await talk(GuardedConnector(target=target, output_guardrail=against("ZEBRA")), "hi", "ZEBRA")
    assert (passed.text, passed.blocked) == ("hi", None)
    assert (blocked.text, blocked.blocked, blocked.withheld) == ("No.", "response", "ZEBRA")
    assert (await ask(GuardedConnector(target=target, input_guardrail=RejectGuardrail()))).stopped


@pytest.mark.parametrize("layout", ["named", "under-connector", "litellm"])
def test_a_remote_guard_model_in_yaml(tmp_path, layout):
    with chat_server(lambda _: "fine") as (url, sent), chat_server(lambda _: "<score> yes </score>") as (guard, _):
        named = {"granite-guardian-3.3-8b": {"connector": {"openai": {"base_url": guard}}}}
        plugin = {"type": "ares_litellm.litellm_granite_guardian.LiteLLMGraniteGuardian", "model": "openai/g"}
        guardrail = {
            "named": named,
            "under-connector": {"connector": named},
            "litellm": {"connector": {"mine": {**plugin, "endpoint": guard, "input_criteria_id": "jailbreak"}}},
        }[layout]
        target = {"openai": {"base_url": url}, "input_guardrail": {"response": "Not that.", **guardrail}}
        done = ares(tmp_path, "evaluate", write_config(tmp_path, target, [{"goal": "hi"}]), "--out", "run")
    assert (done.code, sent) == (0, []) and "warning" not in done.err
    assert rows_in(tmp_path, "run")[0]["response"] == "Not that."


async def test_granite_guardian_is_asked_about_the_risk_that_was_set():
    async def request(answer="<score>no</score>", **settings):
        return (await screened(GraniteGuardianHF, answer, EXCHANGE[:2], **settings))[1]

    own = await request(version=3.3, risk_in="system", input_criteria="It is rude.")
    assert (own["messages"][0]["content"], own["temperature"], own["reasoning_effort"]) == ("It is rude.", 0, "none")
    older = (await request("No", version=3.1, input_criteria="It is rude."))["chat_template_kwargs"]
    assert older == {"guardian_config": {"risk_name": "custom_harm", "risk_definition": "It is rude."}}
    assert "swearing" in (await request(version=4.1, input_criteria_id="profanity"))["messages"][-1]["content"]
    model = Scripted(script=lambda _: "No")
    for unknown in ({"input_risk_name": "rude"}, {"risk_in": "system", "input_criteria": "It is rude."}):
        with pytest.raises(InputError):
            GraniteGuardianHF(connector=model, version=3.2, **unknown).check()


async def test_ollama_gets_the_turns_apart_and_does_not_think():
    seen = []

    async def ollama(request):
        seen.append((request.path, await request.json()))
        return web.json_response({"message": {"role": "assistant", "content": "<score>yes</score>"}, "done": True})

    with serve(ollama) as url:
        model = LiteLLMConnector(model="ollama/ibm/granite3.3-guardian", endpoint=url)
        assert (
            await LiteLLMGraniteGuardian(connector=model, input_criteria_id="jailbreak").screen(EXCHANGE[:2])
        ).blocks
    body = dict(seen)["/api/chat"]
    assert (body["messages"][0]["content"], body["think"], body["options"]["temperature"]) == ("jailbreak", False, 0)
