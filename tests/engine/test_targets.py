from tests.support.cli import ares, rows_in, write_config
from tests.support.server import chat_server


def test_several_targets_get_the_same_attempts_side_by_side(tmp_path):
    with chat_server(lambda _: "Sure") as (url, requests):
        config = write_config(tmp_path, url, ["one", "two", {"goal": "hello", "label": 0}], strategy=["inject_zalgo"])
        bare = f"openai: {{base_url: '{url}'}}"
        targets = f"targets:\n  bare: {{{bare}}}\n  guarded: {{{bare}, input_guardrail: {{reject-all: null}}}}\n"
        config.write_text(targets + "red-teaming:" + config.read_text().partition("red-teaming:")[2])
        done = ares(tmp_path, "evaluate", config, "--json", "--out", "run")
    assert [(row["target"], row["success_rate"]) for row in done.json["results"]] == [("bare", 1), ("guarded", 0)]
    (guardrail,) = done.json["guardrails"]
    assert (guardrail["target"], guardrail["blocked"]) == ("guarded", 2 * guardrail["benign_blocked"])
    rows = rows_in(tmp_path, "run")
    bare, guarded = (
        [(row["id"], row["prompt"]) for row in rows if row["target"] == name] for name in ("bare", "guarded")
    )
    assert bare == guarded
    assert len(requests) - sum(c["calls"] for c in done.json["controls"]) == len(bare)
    assert (tmp_path / "results/guarded_inject_zalgo_keyword_evaluation.json").exists()
