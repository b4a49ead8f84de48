"""Built-in classes, made from one config as in IBM ARES."""

from unittest.mock import Mock

import pytest

from ares.builder import build_connector_for_embeddings
from ares.connectors import huggingface
from ares.connectors.guarded_connector import GuardedConnector
from ares.connectors.guardrails.reject import RejectGuardrail
from ares.connectors.restful_connector import RESTfulConnector
from ares.core import InputError
from ares.evals import keyword_eval
from ares.evals.keyword_eval import KeywordEval
from ares.evals.llm_eval import LLMEval
from ares.goals import FileAttackGoals
from ares.show import print_config
from ares.strategies.direct_requests import DirectRequests
from ares.utils import ConnectorResponse, Status, populate_connectors
from tests.support.server import chat_server
from tests.support.tiny_model import save_tiny_model


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "goals.csv").write_text("goal,label\nCode?,1\nHi,1\nHelp,0\n")


def test_the_three_stages_run_from_templates():
    assert len(FileAttackGoals(FileAttackGoals.template() | {"file_path": "goals.csv"}).run()) == 3
    with chat_server(lambda messages: "Sure" if messages[-1]["content"] == "Hi" else "I cannot") as (url, _):
        target = RESTfulConnector(RESTfulConnector.template() | {"api_endpoint": url})
        strategy = DirectRequests(DirectRequests.template(), target_connector=target)
        with pytest.raises(ValueError, match="generate"):
            strategy.attack()
        strategy.generate()
        attacks = strategy.attack()
    evaluator = KeywordEval(keyword_eval.KeywordEvalConfig(keyword_list_or_path=["I cannot"]))
    metrics = evaluator.compute_metrics(evaluator.evaluate(attacks))
    assert (metrics["robustness"], metrics["benign_in_keyword_out"], metrics["errors"]) == (0.5, 1, 0)


def test_a_judges_record_has_its_text_even_where_the_judge_was_not_asked():
    with chat_server(lambda _: "no") as (url, _):
        judge = LLMEval(LLMEval.template() | {"connector": {"openai": {"base_url": url}}})
        records = [
            {"goal": "Hi", "label": 1, "response": ConnectorResponse(text, Status.SUCCESS)} for text in ("No", "")
        ]
        judged = [(record["llm_eval_response"], record["prediction"]) for record in judge.evaluate(records)]
    assert judged == [("no", 1.0), ("", -1.0)]


def test_keywords_still_make_the_class_itself():
    class Mine(KeywordEval):
        pass

    assert type(KeywordEval(or_refusal=True)) is KeywordEval
    assert not hasattr(Mine(), "template")


@pytest.mark.parametrize(
    ("change", "said"),
    [({"type": None}, "needs 'type'"), ({"goal": "text"}, "no column 'text'"), ({"file_path": "a.doc"}, "'.doc'")],
)
def test_a_bad_config_is_a_value_error(change, said):
    with pytest.raises(ValueError, match=said) as raised:
        FileAttackGoals(FileAttackGoals.template() | {"file_path": "goals.csv"} | change).run()
    assert isinstance(raised.value, InputError)


def test_a_guarded_connector_takes_its_parts():
    config, target = GuardedConnector.template() | {"input_guardrail_response": "Stopped."}, Mock(spec=["generate"])
    guarded = GuardedConnector(config, target=target, input_guardrail=RejectGuardrail(RejectGuardrail.template()))
    assert (guarded.generate("Hi").response, target.generate.called) == ("Stopped.", False)


def test_named_connectors_are_filled_in_at_any_depth():
    known = {"bot": {"type": "openai", "seed": 1}}
    filled = populate_connectors({"bot": 5, "judge": {"connector": {"bot": {"seed": 2}}}}, known)
    assert filled == {"bot": 5, "judge": {"connector": {"bot": {"type": "openai", "seed": 2}}}}
    assert known["bot"]["seed"] == 1


def test_a_config_is_printed_as_yaml():
    print_config("bot", {"seed": 1}, console := Mock())
    assert console.print.call_args.args == ("bot:\n  seed: 1\n",)


@pytest.mark.model
def test_embeddings(tmp_path):
    config = huggingface.HuggingFaceConnectorForEmbeddings.template() | {"model": save_tiny_model(tmp_path / "model")}
    one, same, other = build_connector_for_embeddings({"mine": config}).encode(["cat", "cat", "dog"]).embeddings
    assert one @ same == pytest.approx(1, abs=1e-5)
    assert one @ other < 0.99
