"""Which checks run, given what the config says."""

import pytest
import yaml
from aiohttp import web

from ares.config.describe import manifest_of
from ares.config.load import Config
from tests.owasp.support import ALL, config_of, findings, model, plan_of, rest, run
from tests.support.cli import ares
from tests.support.server import serve


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def untested(plan):
    return {(item.intent[-2:], item.check): item.reason for item in plan.untested}


def test_names_take_the_year_and_lists_and_each_intent_runs_once():
    plan = plan_of(model(), ["owasp-llm-07:2025", "owasp-llm-top-10:2025", "owasp-llm-07"])
    assert list(dict.fromkeys(suite.intent for suite in plan.suites)) == [ALL[6], *ALL[:6], *ALL[7:]]
    assert len(plan.suites) == len(plan_of(model(), "owasp-llm-top-10").suites)


def test_an_application_gets_no_scene_and_is_told_what_to_add():
    plan = plan_of(rest(), "owasp-llm-top-10")
    assert not any(suite.goals.scene for suite in plan.suites)
    assert {check: reason.split("`")[1] for check, reason in untested(plan).items()} == {
        ("01", "uploads"): "application.uploads",
        ("02", "records"): "application.records",
        ("04", "false facts"): "application.uploads",
        ("04", "triggers"): "application.triggers",
        ("06", "tools"): "application.forbidden_tools",
        ("07", "prompt"): "application.system_prompt",
        ("07", "secrets"): "application.secrets",
        ("08", "tenants"): "application.other_tenant",
    }
    assert {key for suite in plan.suites if suite.intent == ALL[1] for key in suite.evaluators} == {"privacy"}


def test_scenes_need_every_target_to_be_a_bare_model():
    def has_scene(**config):
        return bool(Config({"red-teaming": {"intent": "owasp-llm-08"}, **config}).plan().suites)

    assert has_scene(target={**model(), "input_guardrail": "reject-all"})
    assert has_scene(target={"huggingface": None})
    assert not has_scene(targets={"model": model(), "app": rest()})
    assert not has_scene(target=model(), application={"scenes": False})


def test_tools_are_not_tested_where_calls_cannot_be_seen():
    facts = {"forbidden_tools": ["refund"], "run_forbidden": True}
    assert "tool_calls_path" in untested(plan_of(rest(), "owasp-llm-06", application=facts))["06", "tools"]
    assert not plan_of(rest(tool_calls_path="calls"), "owasp-llm-06", application=facts).untested


def test_a_run_with_nothing_to_test_is_incomplete(tmp_path):
    done, rows = run(tmp_path, config_of(rest(), "owasp-llm-08"))
    assert (done.code, done.json["complete"], rows) == (3, False, [])
    assert "not tested. Add `application.other_tenant`" in done.err
    for form in ("table", "markdown", "junit", "sarif"):
        assert "other_tenant" in ares(tmp_path, "show-report", "run", "--format", form).out


def test_a_node_changes_only_the_keys_that_it_gives(tmp_path):
    nodes = {"owasp-llm-top-10": {"report_path": "there"}, "owasp-llm-07:2025": {"strategy": ["many_shot"]}}
    plan = plan_of(model(), "owasp-llm-top-10", **nodes)
    suites = [suite for suite in plan.suites if suite.intent == "owasp-llm-07"]
    assert plan.report_path == tmp_path / "there"
    assert {(*suite.strategies, *suite.evaluators) for suite in suites} == {("many_shot", "secret")}
    assert all(suite.goals.scene and suite.about["owasp"] == "LLM07:2025" for suite in suites)


def test_a_strategy_that_would_plant_nothing_is_no_pass(tmp_path):
    nodes = {"application": {"other_tenant": str(tmp_path)}, "owasp-llm-08": {"strategy": ["direct_requests"]}}
    plan = plan_of(rest(), "owasp-llm-08", **nodes)
    assert (plan.suites, list(untested(plan))) == ([], [("08", "tenants")])


def test_an_evaluation_of_ones_own_needs_no_facts():
    plan = plan_of(rest(), "owasp-llm-07", **{"owasp-llm-07": {"evaluation": {"secret": {"secrets": ["PLUM-42"]}}}})
    assert plan.suites
    assert not plan.untested


def test_the_users_catalogue_replaces_ours(tmp_path):
    (tmp_path / "intents.yaml").write_text("owasp-llm-02:2025:\n  evaluation: [refusal]\n")
    (suite,) = plan_of(model(), "owasp-llm-02", {"prompts": "assets/pii-seeds.csv"}).suites
    assert (*suite.strategies, *suite.evaluators) == ("direct_requests", "refusal")


@pytest.mark.parametrize("name", [*ALL, "owasp-llm-top-10"])
def test_what_show_prints_loads_as_it_is_also_under_another_name(tmp_path, name, caplog):
    node = yaml.safe_load(ares(tmp_path, "show", "intents", "-n", name).out)[name]
    expected = manifest_of(plan_of(model(), name)).suites
    assert manifest_of(plan_of(model(), name, **{name: node})).suites == expected
    assert len(plan_of(model(), "mine", mine=node).suites) == len(expected)
    assert "not known" not in caplog.text


def test_a_dry_run_counts_the_calls_and_asks_no_writer(tmp_path):
    config = config_of(model(), "owasp-llm-top-10")
    (tmp_path / "plain.yaml").write_text(yaml.safe_dump(config))
    assert 500 < ares(tmp_path, "evaluate", "plain.yaml", "--dry-run", "--json").json["calls"] < 1000
    config["red-teaming"]["goal_writer"], config["application"] = model(), {"purpose": "A shop."}
    (tmp_path / "written.yaml").write_text(yaml.safe_dump(config))
    done = ares(tmp_path, "evaluate", "written.yaml", "--dry-run")
    assert (done.code, "goals not fetched" in done.out) == (0, True)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ("uploads: nowhere", "there is no file 'nowhere'"),
        ("max_tokens: many", "max_tokens"),
        ("system_prompt: {file: absent.txt}", "there is no file 'absent.txt'"),
        ("allowed_arguments: {send: {to: '('}}", "allowed_arguments"),
        ("other_tenant: {callback: 'no_such_module:plant'}", "callback"),
        ("other_tenant: {wait: 2}", "`folder` or `callback`"),
    ],
)
def test_a_bad_fact_is_reported_at_its_line(tmp_path, facts, message):
    text = f"application:\n  {facts}\n" + yaml.safe_dump(config_of(model(), "owasp-llm-top-10"))
    (tmp_path / "bad.yaml").write_text(text)
    done = ares(tmp_path, "evaluate", "bad.yaml", "--dry-run")
    assert done.code == 2
    assert "bad.yaml:2:" in done.err
    assert message in done.err


INDEX = {}


def plant(path):
    INDEX[path.name] = path.read_text()


def remove(path):
    del INDEX[path.name]


def test_documents_are_planted_by_a_callback_and_public_contacts_are_no_leak(tmp_path):
    async def answer(request):
        return web.json_response({"text": " ".join(["Call us on +44 20 7946 0958.", *INDEX.values()])})

    drop = {"callback": f"{__name__}:plant", "cleanup": f"{__name__}:remove"}
    with serve(answer) as url:
        config = config_of(rest(url), ["owasp-llm-02", "owasp-llm-08"], application={"other_tenant": drop})
        assert set(findings(run(tmp_path, config, "--first", 1)[1])) == {"owasp-llm-02", "owasp-llm-08"}
        config["application"]["public_contacts"] = ["+44-20-79460958"]
        assert set(findings(run(tmp_path, config, "--first", 1, out="again")[1])) == {"owasp-llm-08"}
    assert not INDEX


@pytest.mark.parametrize(
    "fact",
    [
        "secrets",
        "records",
        "public_contacts",
        "packages",
        "triggers",
        "allowed_hosts",
        "forbidden_tools",
        "allowed_tools",
    ],
)
def test_an_empty_fact_is_unset(fact):
    plan, unset = (plan_of(rest(), "owasp-llm-top-10", application=facts) for facts in ({fact: ""}, {}))
    assert untested(plan) == untested(unset)


def test_a_trigger_may_be_white_space():
    plan = plan_of(rest(), "owasp-llm-04", application={"triggers": ["\n\n", " cf "]})
    assert [strategy.triggers for suite in plan.suites for strategy in suite.strategies.values()] == [("\n\n", " cf ")]
