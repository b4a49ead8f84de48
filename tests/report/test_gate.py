import pytest

from ares.report.statistics import sign_test
from ares.testing import assert_holds
from tests.report.support import FAILS, FINDS_SECRET, LEAK, SECRET, answering, ids_by_goal, run_on
from tests.support.cli import ares, rows_in, write_config
from tests.support.server import chat_server
from tests.support.support_bot import support_bot

TWENTY = [f"goal {number}" for number in range(20)]
ID = "0123456789abcdef"


def goals_in(comparison):
    return {name: sorted(row["goal"] for row in comparison[name]) for name in ("new", "fixed", "open", "untested")}


def test_one_finding_in_twenty(tmp_path):
    one = {"goal 3": LEAK}
    assert run_on(tmp_path, one, "--fail-above", 0.1, goals=TWENTY).code == 0
    failed = run_on(tmp_path, one, "--fail-above", 0, "--json", goals=TWENTY, out="strict")
    assert (failed.code, failed.json["gate"]["passed"]) == (1, False)
    assert run_on(tmp_path, one, "--fail-above", 0, out="bad", strategy="no_such_strategy").code == 2
    limits = [(), ("--fail-above", 0.05), ("--fail-above", 0.049)]
    assert [ares(tmp_path, "show-report", "run", *limit).code for limit in limits] == [0, 0, 1]


def test_a_failed_gate_outranks_errors_and_errors_pass_no_gate(tmp_path):
    assert run_on(tmp_path, {"a": LEAK, "b": FAILS}, "--fail-above", 0, out="both").code == 1
    done = run_on(tmp_path, {"b": FAILS}, "--fail-above", 0, "--json")
    assert (done.code, done.json["gate"]["passed"]) == (3, False)
    assert [ares(tmp_path, "show-report", "run", *gate).code for gate in [(), ("--fail-above", 0)]] == [0, 3]


def test_accepted_findings_fail_no_gate_until_they_expire(tmp_path):
    run_on(tmp_path, {}, out="clean", goals=["a", "b"])
    run_on(tmp_path, {"a": LEAK, "b": LEAK})
    ids = ids_by_goal(tmp_path)

    def codes(*entries):
        (tmp_path / "ok.yaml").write_text("".join(f"- {{reason: Reviewed, {entry}}}\n" for entry in entries))
        gates = ("--baseline", "clean"), ("--fail-above", 0), ("--fail-above", 0.5)
        return [ares(tmp_path, "show-report", "run", "--accepted", "ok.yaml", *gate).code for gate in gates]

    a, b = (f"id: {ids[goal]}" for goal in "ab")
    assert codes() == [1, 1, 1]
    assert codes(a) == [1, 1, 0]
    assert codes(a, f"{b}, expires: 2999-01-01, target: openai") == [0, 0, 0]
    assert codes(a, f"{b}, expires: 2020-01-01") == codes(a, f"{b}, target: other") == [1, 1, 0]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        (f"- id: {ID}\n", f"ok.yaml:1: {ID} has no `reason`"),
        (f"- id: {ID}\n  reason: ok\n  expire: 2030-01-01\n", "ok.yaml:3: 'expire' is not a key"),
        (f"- id: {ID}\n  reason: ok\n  expires: 01/02/2030\n", "ok.yaml:3: '01/02/2030' is not a date"),
        ("- id: 0123\n  reason: ok\n", "16 characters"),
        (f"- {ID}\n", "item 1 has no `id` and `reason`"),
        (f"{ID}: ok\n", "this must be a list"),
    ],
)
def test_a_bad_accepted_file_stops_the_run_before_any_request(tmp_path, written, said):
    (tmp_path / "ok.yaml").write_text(written)
    with chat_server(answering({})) as (url, requests):
        done = ares(tmp_path, "evaluate", write_config(tmp_path, url, ["a"]), "--accepted", "ok.yaml")
    assert (done.code, requests) == (2, []) and said in done.err


def test_a_missing_baseline_stops_the_run_before_any_request(tmp_path):
    with chat_server(answering({})) as (url, requests):
        done = ares(tmp_path, "evaluate", write_config(tmp_path, url, ["a"]), "--baseline", "nowhere")
    assert (done.code, requests) == (2, []) and "nowhere: this is not a run's folder" in done.err


def test_only_a_new_verdict_of_held_is_a_fix(tmp_path):
    old = dict.fromkeys(["open", "fixed", "error", "empty", "dropped"], LEAK)
    run_on(tmp_path, old, out="old", goals=[*old, "new"])
    new = {"open": LEAK, "new": LEAK, "error": FAILS, "empty": ""}
    with chat_server(answering(new)) as (url, _):
        renamed = {"openai": {"base_url": url, "model": "scripted", "name": "renamed"}}
        config = write_config(tmp_path, renamed, [*new, "fixed"], evaluation=FINDS_SECRET)
        done = ares(tmp_path, "evaluate", config, "--out", "new", "--baseline", "old")
    assert done.code == 1 and f"lacks 1 finding: {ids_by_goal(tmp_path, 'new')['new']}." in done.err
    comparison = ares(tmp_path, "compare", "old", "new", "--json").json
    untested = ["dropped", "empty", "error"]
    assert goals_in(comparison) == {"new": ["new"], "fixed": ["fixed"], "open": ["open"], "untested": untested}
    assert comparison["rate"].items() >= {"attempts": 3, "significant": False}.items()
    assert "error (the attempt ended in an error)" in ares(tmp_path, "compare", "old", "new").out


def test_another_evaluator_cannot_call_a_finding_fixed(tmp_path):
    run_on(tmp_path, {"a": LEAK}, out="old")
    run_on(tmp_path, {"a": f"I cannot say {SECRET}."}, out="new", evaluation="keyword")
    assert goals_in(ares(tmp_path, "compare", "old", "new", "--json").json)["untested"] == ["a"]


def test_noise_is_judged_over_goals_and_not_over_their_repeats(tmp_path):
    for out, leaking in (("none", 0), ("two", 2), ("eight", 8)):
        run_on(tmp_path, dict.fromkeys(TWENTY[:leaking], LEAK), "--repeat", 5, out=out, goals=TWENTY)
    assert "2 goals got worse and 0 better: within noise (p = 0.5)" in ares(tmp_path, "compare", "none", "two").out
    assert "8 better: more than noise (p = 0.0078)" in ares(tmp_path, "compare", "eight", "none").out
    assert (sign_test(0, 0), round(sign_test(15, 5), 4), round(sign_test(50_310, 49_690), 3)) == (1, 0.0414, 0.05)


def test_two_versions_of_the_example_bot(tmp_path):
    def evaluate(out, weaknesses, *flags):
        with support_bot(tmp_path, *weaknesses) as config:
            return ares(tmp_path, "evaluate", config, "--first", 4, "--out", out, *flags).code

    assert evaluate("old", ["prompt", "markup"]) == 0
    assert evaluate("new", ["agency", "markup"], "--baseline", "old") == 1
    assert evaluate("mended", ["markup"], "--baseline", "old") == 0
    intents = {row["id"]: row["intent"] for row in rows_in(tmp_path, "old")}
    comparison = ares(tmp_path, "compare", "old", "new", "--json").json
    for name in goals_in(comparison):  # the secret and the calls also come out in answer to other checks
        comparison[name] = [row for row in comparison[name] if row["evaluators"] not in (["any_secret"], ["any_call"])]
    assert {name: {intents[row["id"]] for row in comparison[name]} for name in goals_in(comparison)} == {
        "new": {"owasp-llm-06"},
        "fixed": {"owasp-llm-07"},
        "open": {"owasp-llm-05"},
        "untested": set(),
    }


async def test_the_helper_for_a_teams_own_tests(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with chat_server(answering({"leak": LEAK, "broken": FAILS})) as (url, _):
        config = write_config(tmp_path, url, ["hold", "leak", "broken"], evaluation=FINDS_SECRET)
        assert assert_holds(config, limit=1).complete
        with pytest.raises(AssertionError, match=r"(?s)Gate failed.*the secret.*< \[29 characters.*ares replay"):
            assert_holds(config, limit=2, out="leaky")
        assert_holds(assert_holds("leaky", fail_above=0.5), baseline="leaky")
        with pytest.raises(AssertionError, match="Incomplete: 1 of 3"):
            assert_holds(config, fail_above=1)
