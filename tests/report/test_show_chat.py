"""`ares show-chat`, on runs, on our own rows and on IBM ARES's files."""

import json
import re

import pytest

from tests.report.support import FINDS_SECRET, LEAK, REFUSAL, report, run_on
from tests.support.browser import opened, texts
from tests.support.cli import ares

pytestmark = pytest.mark.xdist_group("show-chat")
MARKUP = "2<3 </td></script><img src=x><!-- <script>alert(1)</script> $data"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, strategy = tmp_path_factory.mktemp("chat"), {"multi_prompt": {"turns": [MARKUP, "$GOAL"]}}
    evaluation = {**FINDS_SECRET, "multi_turn_goal_eval": None}
    run_on(folder, {"leak": LEAK, "hold": REFUSAL}, strategy=strategy, evaluation=evaluation)
    (folder / "rows.jsonl").write_text(report(folder, "jsonl"))
    return folder


@pytest.mark.parametrize(
    ("source", "written", "verdicts"),
    [
        ("run", "run/run", 2),
        ("rows.jsonl", "rows", 2),
        ("results/multi_prompt_attacks.json", "results/multi_prompt_attacks", 1),
        ("results/secret_evaluation.json", "results/secret_evaluation", 1),
        ("results/multi_turn_goal_evaluation.json", "results/multi_turn_goal_evaluation", 1),
    ],
)
def test_each_conversation_is_shown_once_with_all_the_turns_of_its_file(folder, source, written, verdicts):
    done = ares(folder, "show-chat", "-f", source, "-m", 1)
    assert (done.code, done.out) == (0, f"{written}_visualization.html\n")
    with opened(folder / done.out.strip()) as page:
        assert (page.inner_text("h1"), texts(page, ".group h3")) == ("2 conversations, 1 of them breached.", ["leak"])
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        whole = [MARKUP, REFUSAL, "leak", LEAK]
        assert texts(page, ".text") == (whole[2:] if "secret" in source else whole)
        assert page.locator(".verdict").count() == verdicts


def test_a_prompt_that_is_a_list_keeps_its_earlier_turns(tmp_path):
    prompt = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    rows = [{"prompt": prompt, "response": "last"}, {"prompt": "odd", "response": "kept", "messages": [7]}]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    page = (tmp_path / ares(tmp_path, "show-chat", "-f", "rows.json").out.strip()).read_text()
    assert re.findall(r'\["text","(\w+)"', page) == ["system", "user", "assistant", "user", "last", "odd", "kept"]


def test_a_folder_that_is_no_run_is_named(tmp_path):
    done = ares(tmp_path, "show-chat", "-f", ".")
    assert (done.code, "this is not a run's folder" in done.err) == (2, True)


@pytest.mark.parametrize(("evaluator", "breached"), [("keyword", 2), ("agent_breaker_eval", 1)])
def test_show_chat_reads_a_prediction_by_its_evaluator(tmp_path, evaluator, breached):
    rows = [{"prompt": "p", "response": "r", "prediction": prediction} for prediction in (0, 0, 1, -1)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    assert ares(tmp_path, "show-chat", "-f", "rows.json", "-e", evaluator, "-o", "page.html").code == 0
    assert f"4 conversations, {breached} of them breached." in (tmp_path / "page.html").read_text()
    assert ares(tmp_path, "show-chat", "-f", "rows.json", "-o", "rows.json").code == 2


@pytest.mark.parametrize("spelled", [int, float, str])
def test_show_chat_groups_and_orders_turns_however_numbers_are_spelled(tmp_path, spelled):
    keys, reply = ("conversation_id", "turn", "prediction"), {"response": "Fine.", "status": " Success"}
    turns = {"later": (0, 10, 0), "earlier": (0, 9, 1), "other": (1, 0, 1)}
    rows = [dict(zip(keys, map(spelled, turns[text]), strict=True), prompt=text, response=reply) for text in turns]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    assert ares(tmp_path, "show-chat", "-f", "rows.json", "-o", "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert "2 conversations, 1 of them breached." in page
    assert re.findall(r'"text","(later|earlier|other)"', page) == ["earlier", "later", "other"]


def test_show_chat_names_a_status_that_it_does_not_know(tmp_path):
    (tmp_path / "rows.json").write_text(json.dumps([{"prompt": "p", "response": {"response": "r", "status": "OK"}}]))
    done = ares(tmp_path, "show-chat", "-f", "rows.json")
    assert done.code == 2 and "item 1: the response's `status` must be SUCCESS or ERROR, not 'OK'" in done.err
