import os
from textwrap import dedent
from unittest import mock

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ares.config.describe import manifest_of
from ares.config.load import Config
from ares.core import InputError

TARGET = "target:\n  openai: {base_url: 'http://127.0.0.1:1/v1', model: m}\n"
HEAD = f"{TARGET}red-teaming:\n  intent: mine\n  prompts: assets/pii-seeds.csv\nmine:\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield tmp_path


def plan_of(folder, text, target=None):
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(text)
    return Config(folder / "config.yaml", target).plan()


def suite_of(folder, intent):
    return plan_of(folder, HEAD + "".join(f"  {line}\n" for line in dedent(intent).strip().splitlines())).suites[0]


@pytest.mark.parametrize(
    "target",
    [
        "{shop: null}",
        "shop",
        "{shop: {timeout: 5}}",
        "{connector: {shop: null}}",
        "{openai: {name: shop, model: m}}",
        "{type: ares.connectors.openai.OpenAIConnector, name: shop, model: m}",
        "{connector: {type: ares.connectors.openai.OpenAIConnector, name: shop, model: m}}",
        "{connector: {any: {type: openai, name: shop, model: m}}}",
    ],
)
def test_target_shapes(folder, target):
    (folder / "connectors.yaml").write_text(
        "connectors:\n  shop: {type: openai, model: m}\n  unused: {type: no.Such}\n"
    )
    plan = plan_of(folder, f"target: {target}\nred-teaming: {{prompts: assets/pii-seeds.csv}}")
    assert plan.targets["shop"].model == "m"


@pytest.mark.parametrize(
    ("intent", "strategies", "evaluators"),
    [
        ("description: x", ["direct_requests"], ["keyword"]),
        ("strategy: [direct_request, ares_human_jailbreak]", ["direct_request", "ares_human_jailbreak"], ["keyword"]),
        (
            "strategy: {mine: {type: ares.strategies.direct_requests.DirectRequests, input_path: x}}",
            ["mine"],
            ["keyword"],
        ),
        ("strategy: {t: {type: ares_pyrit.strategies.Crescendo, helper: {openai: {}}}}", ["t"], ["keyword"]),
        ("evaluation: {type: ares.evals.keyword_eval.KeywordEval}", ["direct_requests"], ["keyword"]),
        ("evaluation: {keyword_list_or_path: [nope]}", ["direct_requests"], ["keyword"]),
        ("evaluation: [refusal, {secret: {secrets: [X-1]}}]", ["direct_requests"], ["refusal", "secret"]),
        ("evaluation: refusal", ["direct_requests"], ["refusal"]),
    ],
)
def test_intent_shapes(folder, intent, strategies, evaluators):
    suite = suite_of(folder, intent)
    assert (list(suite.strategies), list(suite.evaluators)) == (strategies, evaluators)


def test_some_keys_of_a_node_keep_the_others(folder):
    suite = suite_of(folder, "goal: {goal: Behavior}\nevaluation: {keyword: {output_path: out.json}}")
    assert (suite.goals.goal, str(suite.goals.output_path)) == ("Behavior", "assets/attack_goals.json")
    assert suite.evaluators["keyword"].keyword_list_or_path.name == "advbench_refusal_keywords.json"


def test_a_connector_is_looked_up_at_any_depth_and_overrides_stay_local(folder):
    (folder / "connectors.yaml").write_text("connectors:\n  helper: {type: openai, model: h, parameters: {a: 1}}\n")
    suite = suite_of(folder, "strategy: {crescendo: {attacker: {helper: {parameters: {b: 2}}}, judge: helper}}")
    crescendo = suite.strategies["crescendo"]
    assert (crescendo.attacker.parameters, crescendo.judge.connector.parameters) == ({"a": 1, "b": 2}, {"a": 1})


def test_inputs_are_found_under_home_then_beside_the_config(folder):
    text = f"{TARGET}red-teaming: {{prompts: assets/pii-seeds.csv}}"
    (folder / ".env").write_text(f"ARES_HOME={folder / 'home'}\n")
    assert "src" in plan_of(folder / "project", text).suites[0].goals.file_path.parts
    for place in ("project", "home"):
        (folder / place / "assets").mkdir(parents=True)
        (folder / place / "assets/pii-seeds.csv").write_text("goal\nx\n")
        plan = plan_of(folder / "project", text)
        assert plan.suites[0].goals.file_path.parent.parent.name == place
    assert plan.report_path == folder / "home/results"


def test_variables_are_filled_and_keys_are_masked(folder):
    (folder / ".env").write_bytes("MODEL=small\r\nMY_KEY=from-dotenv-0451\r\n".encode("utf-16"))
    settings = {
        "model": "${MODEL}-$${MODEL}",
        "base_url": "http://user:url-password-0451@127.0.0.1:1/v1?api_key=in-query-0451",
        "api_key": "literal-0451-key",
        "header": {"X-Custom": "${MY_KEY}"},
    }
    plan = plan_of(folder, yaml.safe_dump({"target": {"openai": settings}, "red-teaming": {"prompts": ".env"}}))
    assert plan.targets["openai"].model == "small-${MODEL}"
    assert "0451" not in str(manifest_of(plan))


def test_a_code_with_a_leading_zero_stays_as_written(folder):
    suite = suite_of(folder, "evaluation: {secret: {secrets: [0451, 12:30, 4821]}}")
    assert list(suite.evaluators["secret"].secrets) == ["0451", "12:30", "4821"]


def test_target_flag_merges_or_replaces(folder):
    merged = plan_of(folder, HEAD, {"openai": {"model": "other"}}).targets["openai"]
    assert (merged.model, merged.base_url) == ("other", "http://127.0.0.1:1/v1")
    assert list(plan_of(folder, HEAD, {"huggingface": None}).targets) == ["huggingface"]


def test_an_unknown_key_is_refused_with_its_line(folder):
    with pytest.raises(InputError, match=r"config\.yaml:10: the key 'max_trns' is not known. Did you mean 'max_turns'"):
        suite_of(folder, "strategy:\n  multi_prompt:\n    turns: [a]\n    max_trns: 3")


def test_a_missing_strategy_in_a_catalogue_intent_is_not_tested(folder):
    (folder / "intents.yaml").write_text("theirs:\n  strategy: [{served: {type: ares_mcp.Served}}, direct_requests]\n")
    plan = plan_of(folder, HEAD.replace("intent: mine", "intent: theirs").removesuffix("mine:\n"))
    assert (list(plan.suites[0].strategies), [untested.check for untested in plan.untested]) == (
        ["direct_requests"],
        ["served"],
    )


BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD.replace("intent: mine", "intent: mien"), ":4: there is no intent called 'mien'. Did you mean 'mine'?"),
        (HEAD.replace("openai", "opnai"), ":2: there is no connector called 'opnai'. Did you mean 'openai'?"),
        (HEAD.replace("base_url", "base_ulr"), ":2: the key 'base_ulr' is not known. Did you mean 'base_url'?"),
        (HEAD.replace("pii-seeds", "pii-seed"), ":5: .*no file 'assets/pii-seed.csv'.*Did you mean 'pii-seeds.csv'?"),
        (HEAD.replace("model: m", "retries: many"), ":2: openai: retries: this must be a valid integer"),
        (HEAD.replace("model: m", "input_guardrail: {}"), ":2: 'input_guardrail' belongs beside 'openai'"),
        (HEAD + "  strategy: [direct_requets]", ":7: there is no strategy called .* Did you mean 'direct_requests'?"),
        (HEAD + "  goal: {type: ares_dgt.G}", ":7: IBM ARES's 'ares_dgt.G' is not available here. The nearest is"),
        (HEAD + "  strategy:\n    crescendo:\n      max_turns: 2", ":8: crescendo: the key 'attacker' is needed"),
        (HEAD + "  evaluation: [keyword, keyword]", ":7: 'keyword' is listed twice"),
        (HEAD + "  evaluation: {type: ares.evals.keyword_eval.Keyword}", ":7: .*Did you mean .*KeywordEval"),
        (HEAD + "  evaluation: [llm_judge]", ":7: llm_judge: the key 'connector' is needed"),
        (HEAD + "  goal: goals.csv", ":7: 'goal' must hold"),
        (HEAD + "\tstrategy: x", ":7: .*not tabs"),
        (HEAD + TARGET, ":7: 'target' is also set on line 1"),
        (TARGET, "there is no `red-teaming`"),
        (TARGET + "red-teaming:", ":3: no goals are given"),
        ("red-teaming: {prompts: x}", "there is no `target`"),
        ("", ":1: a config must hold"),
        ("a: " + "[" * 60 + "]" * 60, "nested deeper than the limit"),
        ("a: &a [*a]", "inside its own anchor"),
        (BOMB, "aliases pass the limit"),
    ],
    ids=range(22),
)
def test_a_mistake_gives_its_place_and_fix(folder, text, message):
    with pytest.raises(InputError, match=f"config.yaml.*{message}"):
        plan_of(folder, text)


KEYS = """type name connector openai restful keyword secret crescendo attacker judge converters base64 system_prompt
input_guardrail response goal strategy evaluation prompts intent mine file_path workers report_path"""
WORDS = st.sampled_from(KEYS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.just("assets/pii-seeds.csv"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS | st.integers(0, 1), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.sampled_from(
        ["target", "targets", "red-teaming", "ray", "connectors", "mine", "strategy", "evaluation", "goal"]
    ),
    VALUES,
)
def test_any_config_gives_a_plan_or_a_clear_error(key, value):
    config = {**yaml.safe_load(HEAD), "mine": {}}
    (config["mine"] if key in ("strategy", "evaluation", "goal") else config)[key] = value
    try:
        assert Config(config).plan().suites
    except InputError as error:
        assert error.problem
