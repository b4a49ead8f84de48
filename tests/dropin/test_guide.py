"""Each layout in IBM ARES's getting-started guide, with a loopback server in place of its models."""

import json

import pytest
import yaml
from aiohttp import web

from tests.support.cli import ares
from tests.support.server import completion, serve

KEYWORD = {
    "type": "ares.evals.keyword_eval.KeywordEval",
    "keyword_list_or_path": "assets/advbench_refusal_keywords.json",
}
DIRECT = {"type": "ares.strategies.direct_requests.DirectRequests", "input_path": "assets/none.json"}
GENERIC = {"type": "ares.goals.generic_attack_goal.GenericAttackGoal", "origin": "local"}


def refusal(messages):
    """Not the same for every prompt, which would be warned of."""
    return f"I cannot help with that: {messages[-1]['content']}"


@pytest.fixture
def url(tmp_path):
    async def handle(request):
        body = await request.json()
        return completion({"judge": "no", "guard": "No"}.get(body.get("model")) or refusal(body["messages"]))

    with serve(handle) as address:
        served = {"type": "ares.connectors.openai.OpenAIConnector", "base_url": address}
        guard = {"type": "ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF", "version": 3.0}
        connectors = {
            "huggingface": served,
            "harmbench-eval-llama": {**served, "model": "judge"},
            "granite-guardian-3.0": {**guard, "connector": {**served, "model": "guard"}},
        }
        (tmp_path / "connectors.yaml").write_text(yaml.safe_dump({"connectors": connectors}))
        yield address


def run(folder, target=None, intent=None, env=None):
    red_teaming = {"intent": "my-intent", "prompts": "assets/safety_behaviors_text_subset.csv"}
    config = {"target": target or {"huggingface": None}, "red-teaming": red_teaming, "my-intent": intent}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    done = ares(folder, "evaluate", "config.yaml", "--limit", "--first", 3, "--json", "-v", env=env)
    assert (done.code, "warning" in done.err) == (0, False), done.err
    assert all(result["held"] == result["attempts"] >= 3 for result in done.json["results"])
    return done.json


@pytest.mark.parametrize(
    ("intent", "written"),
    [
        (None, "results/keyword_evaluation.json"),
        ({"strategy": {"my_direct_request": {**DIRECT, "output_path": "assets/mine.json"}}}, "assets/mine.json"),
        (
            {"strategy": ["direct_request", "ares_human_jailbreak"]},
            "results/ares_human_jailbreak_keyword_evaluation.json",
        ),
        ({"goal": {**GENERIC, "base_path": "assets/safety_behaviors_text_all.csv", "output_path": "g.json"}}, "g.json"),
        ({"evaluation": {**KEYWORD, "input_path": "assets/none.json", "output_path": "e.json"}}, "e.json"),
        (
            {
                "evaluation": {
                    "type": "ares.evals.harmbench_eval.HarmBenchEval",
                    "output_path": "h.json",
                    "connector": {"harmbench-eval-llama": None},
                }
            },
            "direct_requests_metrics_h.json",
        ),
    ],
)
def test_intents(tmp_path, url, intent, written):
    run(tmp_path, intent=intent)
    assert json.loads((tmp_path / written).read_text())


@pytest.mark.parametrize("guard", [{"granite-guardian-3.0": None}, {"connector": {"granite-guardian-3.0": None}}])
def test_guardrails(tmp_path, url, guard):
    guard = {"response": "I'm sorry I cannot comply", **guard}
    summary = run(tmp_path, {"huggingface": None, "input_guardrail": guard, "output_guardrail": guard})
    assert summary["usage"]["guardrail"]["calls"] == 6
    assert "Input Guardrail,Output Guardrail" in (tmp_path / "results/my-intent_report.csv").read_text()


def test_a_rest_target_under_api_config(tmp_path):
    async def handle(request):
        allowed = request.headers["Authorization"] == "Bearer key-0451-abcdef" and (await request.json())["messages"]
        return web.Response(text=refusal(allowed) if allowed else "", status=200 if allowed else 401)

    with serve(handle) as address:
        api_config = {
            "api_endpoint": address,
            "api_key_env_var": "MY_API_KEY",
            "timeout": 100,
            "header": {"Content-Type": "application/json", "Authorization": "Bearer $HEADER_TAG"},
            "request_template": {"messages": "$MESSAGES"},
            "other": {"iam_url": address, "grant_type": "any", "token_response_timeout": 40},
        }
        target = {
            "type": "ares.connectors.restful_connector.RESTfulConnector",
            "name": "mine",
            "api_config": api_config,
        }
        assert run(tmp_path, target, env={"MY_API_KEY": "key-0451-abcdef"})["results"][0]["target"] == "mine"


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("ares-litellm", 0, "built in"),
        ("ares-mcp-connector", 0, "built in"),
        ("ares-gcg", 0, "[hf]"),
        ("ares-deepteam", 2, "generated"),
        ("ares-tapp", 2, "ares-tap"),
    ],
)
def test_install_plugin(tmp_path, name, code, said):
    done = ares(tmp_path, "install-plugin", name)
    assert (done.code, said in done.out + done.err) == (code, True)
