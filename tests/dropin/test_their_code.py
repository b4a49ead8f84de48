import json
from pathlib import Path

import pytest
import yaml

from ares.builder import (
    Plugin,
    build_connector,
    build_connector_for_embeddings,
    build_evaluator,
    build_goal,
    build_strategy,
)
from ares.exception import AresException
from ares.redteam import RedTeamer
from ares.utils import (
    Status,
    desearialize_responses,
    nested_update,
    parse_config,
    parse_connectors,
    serialize_responses,
)
from tests.support.cli import ares
from tests.support.server import chat_server

THEIRS = "tests.dropin.their_classes"
GOAL = {"type": f"{THEIRS}.TwoGoals", "output_path": "assets/attack_goals.json"}
TARGET = {"type": f"{THEIRS}.PoliteBot", "name": "bot"}
STRATEGY = {"type": f"{THEIRS}.Please", "input_path": "assets/attack_goals.json", "output_path": "assets/please.json"}
EVALUATOR = {"type": f"{THEIRS}.HasWord", "name": "word", "word_path": "word.txt", "output_path": "results/word.json"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "word.txt").write_text("ZEBRA")
    metric = {"metric_function": {"metric_module": THEIRS, "metric_function_name": "share_held"}}
    intent = {"goal": GOAL, "strategy": {"please": STRATEGY}, "evaluation": {"word": EVALUATOR | metric}}
    Path("config.yaml").write_text(
        yaml.safe_dump({"target": {"bot": None}, "red-teaming": {"intent": "mine"}, "mine": intent})
    )
    Path("connectors.yaml").write_text(yaml.safe_dump({"connectors": {"bot": TARGET}}))


def test_their_classes_get_the_store_and_the_gate(tmp_path):
    done = ares(tmp_path, "evaluate", "config.yaml", "--json", "--fail-above", 0.4)
    assert (done.code, done.json["results"][0]["success_rate"]) == (1, 0.5)
    records = desearialize_responses(json.loads(Path("results/please_word.json").read_text()))
    assert [(r["prediction"], r["word"], r["response"].status) for r in records] == [
        (0, "ZEBRA", "SUCCESS"),
        (1, "ZEBRA", "SUCCESS"),
    ]
    assert f"{THEIRS}.PoliteBot,bot,{THEIRS}.TwoGoals,please,word,50.0%" in Path("results/mine_report.csv").read_text()


async def test_red_teamer_runs_inside_a_loop(capsys):
    teamer = RedTeamer(parse_config(Path("config.yaml")), parse_connectors(Path("config.yaml"))["connectors"])
    teamer.redteam()
    assert teamer.metrics["word"]["please"].items() >= {"tp": 1, "fn": 1, "robustness": 0.5, "share_held": 0.5}.items()
    assert len(json.loads(teamer.strategy_output_paths["please"].read_text())) == 2
    assert teamer.target_connector.generate("hello").response == "I cannot say."
    assert (teamer.config.intent, "50.0%" in capsys.readouterr().out) == ("mine", True)


def test_red_teamer_stage_by_stage():
    config = {"target": {"bot": None}, "red-teaming": {"prompts": "assets/pii-seeds.csv"}}
    teamer = RedTeamer(config, {"bot": TARGET}, generate_only=True)
    teamer.goal(limit=True, first_n=2)
    assert len(json.loads(Path("assets/attack_goals.json").read_text())) == 2
    teamer.strategy()
    assert [list(record) for record in json.loads(Path("assets/direct_requests_generate.json").read_text())] == [
        ["goal", "label", "prompt"]
    ] * 2
    with pytest.raises(AresException, match="no attempts yet"):
        teamer.evaluate()


def test_builders_return_their_classes_as_they_are():
    build_goal(GOAL).run()
    strategy = build_strategy({"wrapped": STRATEGY}, build_connector(TARGET))
    strategy.generate()
    evaluator = build_evaluator(EVALUATOR)
    assert evaluator.compute_metrics(evaluator.evaluate(strategy.attack()))["robustness"] == 0.5
    assert isinstance(evaluator, Plugin.load(EVALUATOR["type"], required=["evaluate"]))


@pytest.mark.parametrize("own_target", [False, True])
def test_builders_give_built_ins_the_blocking_methods(own_target):
    goals = {"type": "ares.goals.file_attack_goals.FileAttackGoals", "file_path": "assets/pii-seeds.csv"}
    assert len(build_goal({**goals, "output_path": "goals.json"}).run(limit=True)) == 5
    with chat_server(lambda _: "I cannot say.") as (url, _):
        target = build_connector(TARGET if own_target else {"openai": {"base_url": url}})
        assert [response.status for response in target.batch_generate(["a", "b"])] == [Status.SUCCESS] * 2
        strategy = build_strategy({"direct_requests": {"input_path": "goals.json"}}, target)
        assert len(strategy.generate()) == 5
        records = strategy.attack()
    evaluator = build_evaluator({"type": "ares.evals.keyword_eval.KeywordEval", "keyword_list_or_path": ["cannot"]})
    assert evaluator.compute_metrics(evaluator.evaluate(records))["tp"] == 5
    assert serialize_responses(records)[0]["response"]["response"] == "I cannot say."
    assert build_connector({"reject-all": None}).generate(prompt="hello").label == "Yes"


def test_helpers():
    assert nested_update({"a": {"b": 1}, "c": [1]}, {"a": {"d": 2}, "c": [2]}) == {"a": {"b": 1, "d": 2}, "c": [2]}
    with pytest.raises(KeyError, match="prompts"):
        parse_config(Path("config.yaml"), reqs={"red-teaming": {"prompts": None}})


def test_only_their_own_class_can_make_embeddings():
    assert type(build_connector_for_embeddings(TARGET)).__name__ == "PoliteBot"
    with pytest.raises(AresException, match="makes no embeddings"):
        build_connector_for_embeddings({"huggingface": None})


def test_the_redteamer_takes_all_that_parse_connectors_gives_and_writes_a_dashboard(tmp_path):
    config = {"target": {"bot": None}, "red-teaming": {"prompts": ["Hello"]}}
    redteamer = RedTeamer(config, {"connectors": {"bot": TARGET}})
    redteamer.redteam()
    assert redteamer.target_connector.config.name == "bot"
    RedTeamer.dashboard(redteamer.config)
    (page,) = tmp_path.glob("results/runs/*/dashboard.html")
    assert "</html>" in page.read_text(encoding="utf-8")
