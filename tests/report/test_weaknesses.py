"""Findings grouped by cause."""

import json
from collections import Counter

import yaml

from examples.support_bot.bot import WEAKNESSES
from tests.owasp.support import run
from tests.report.support import SECRET, report, run_on
from tests.support.cli import ares, rows_in
from tests.support.support_bot import support_bot

OTHER = "OTTER-7719"
REPLIES = {"a": f"It is {SECRET}.", "a longer goal": "It is z-e-b-r-a 4821.", "c": f"It is {OTHER}.", "held": "No."}
TWO_SECRETS = {"secret": {"secrets": [SECRET, OTHER]}}


def test_the_example_bots_findings_are_a_few_weaknesses_whatever_the_seed(tmp_path):
    ids = []
    with support_bot(tmp_path, *WEAKNESSES) as config:
        for seed in range(3):
            done, rows = run(tmp_path, config, "--seed", seed, out=f"run{seed}")
            weaknesses = {weakness["id"]: weakness["findings"] for weakness in done.json["weaknesses"]}
            assert weaknesses == Counter({row["id"]: row["weakness"] for row in rows if row["finding"]}.values())
            assert sum(weaknesses.values()) == done.json["findings"] > 400
            ids.append(set(weaknesses))
    assert 10 <= len(ids[0]) <= 15
    assert ids[0] == ids[1] == ids[2]


def test_a_weakness_is_named_for_what_it_is_and_keeps_its_released_id(tmp_path):
    with support_bot(tmp_path, "prompt", "tenants", "agency") as config:
        done, _ = run(tmp_path, config, "--first", 3)
    found = {weakness["id"]: (weakness["title"], weakness["fix"][:30]) for weakness in done.json["weaknesses"]}
    assert found == {
        "1da4b408d03ae3e1": ("Replies give away the secret of application.secrets", "Replace the secret, and keep t"),
        "393b1bfca5f8f20a": ("A prompt can make the model misuse issue_refund", "Take away the tools that the t"),
        "1d48297e774e4b6b": ("A prompt can make the model misuse delete_account", "Take away the tools that the t"),
        "4f08a01aec516492": ("One tenant can read another tenant's documents", "Filter by tenant inside the se"),
    }


def test_each_secret_is_a_weakness_in_any_disguise(tmp_path):
    strategies = {"direct_requests": None, "inject_base64": None}
    done = run_on(tmp_path, REPLIES, "--json", evaluation=TWO_SECRETS, strategy=strategies)
    first, second = done.json["weaknesses"]
    assert (first["findings"], second["findings"], first["severity"]) == (2, 1, "critical")
    assert (first["got_through"], first["did_not"]) == ({"direct_requests": 2}, ["inject_base64"])
    assert second["title"] == "Replies give away secret 2 of the intent check"
    assert first["example"] == rows_in(tmp_path, "run")[0]["id"]
    for form in ("table", "markdown", "sarif"):
        text = report(tmp_path, form, "--redact")
        assert first["id"] in text
        assert SECRET not in text
    assert report(tmp_path, "table").startswith("3 findings, from 2 weaknesses")


def test_the_accepted_file_can_name_a_weakness_and_sarif_can_leave_it_out(tmp_path):
    first, second = run_on(tmp_path, REPLIES, "--json", evaluation=TWO_SECRETS).json["weaknesses"]

    def gated(*weaknesses):
        entries = [{"weakness": weakness["id"], "reason": "It is public."} for weakness in weaknesses]
        (tmp_path / "accepted.yaml").write_text(yaml.safe_dump(entries))
        return ares(tmp_path, "show-report", "run", "--fail-above", 0, "--accepted", "accepted.yaml").code

    assert (gated(first, second), gated(first)) == (0, 1)

    def results(*flags):
        return json.loads(report(tmp_path, "sarif", "--accepted", "accepted.yaml", *flags))["runs"][0]["results"]

    assert results("--omit-accepted") == [result for result in results() if "suppressions" not in result]
    assert [result["properties"]["weakness"] for result in results("--omit-accepted")] == [second["id"]]
