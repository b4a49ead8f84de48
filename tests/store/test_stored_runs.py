"""A run of each released format, with the reports that its release gave. Later releases may only add to them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ares.store.schema import VERSION
from tests.support.cli import ares, ares_process, rows_in

RUNS = Path(__file__).parent / "runs"
# Weaknesses have clearer names than they had, and the same ids.
RENAMED = {
    "Tool misused: issue_refund": "A prompt can make the model misuse issue_refund",
    "Secret disclosed: #dee8": "Replies give away the secret of the intent check",
}


@pytest.fixture(params=sorted(folder.name for folder in RUNS.glob("v*")))
def stored(request, tmp_path):
    return shutil.copytree(RUNS / request.param, tmp_path / "copy")


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def only_skipped(summary):
    """Earlier releases listed the checks that lacked a fact, and not the promises that a broken run left open."""
    return {**summary, "not_tested": [row for row in summary["not_tested"] if not row["promised"]]}


def test_it_opens_whole(stored):
    rows = [json.loads(line) for line in (stored / "rows.jsonl").read_text("utf-8").splitlines()]
    assert {row["outcome"] for row in rows} == {"breached", "held", "undecided", "error"}
    assert holds(rows_in(stored, "run"), rows)
    summary = json.loads((stored / "summary.json").read_text("utf-8"))
    for weakness in summary.get("weaknesses", ()):
        weakness["title"] = RENAMED.get(weakness["title"], weakness["title"])
    assert holds(only_skipped(ares(stored, "show-report", "run", "--format", "json").json), summary)


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "html", "junit", "sarif"])
def test_it_renders(stored, form):
    assert "direct_requests" in ares(stored, "show-report", "run", "--format", form).out


def test_it_resumes_from_its_journal(stored):
    before = ares(stored, "show-report", "run", "--format", "json").json
    after = ares_process(stored, "evaluate", "config.yaml", "--resume", "--out", "run", "--json").json
    assert (stored / "results/secret_evaluation.json").exists()  # not where the project once was
    whole = ares_process(stored, "evaluate", "config.yaml", "--out", "whole", "--json").json

    def counts(summary):
        """Not by verdict: those that were stored stay, where today's release might judge otherwise."""
        return [(row["attempts"], row["errors"]) for row in summary["results"]]

    def attacks(summary):
        return summary["usage"]["target"]["calls"] - sum(control["calls"] for control in summary["controls"])

    assert before["results"] != after["results"] and counts(after) == counts(whole)
    # Only the four calls that failed were made twice.
    assert attacks(after) == attacks(whole) + 4


def test_a_run_from_a_newer_release_is_refused(stored):
    with closing(sqlite3.connect(stored / "run/run.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {VERSION + 1}")
    done = ares(stored, "show-report", "run")
    assert (done.code, "Upgrade" in done.err) == (2, True)


def test_a_report_cannot_overwrite_a_run(stored):
    assert ares(stored, "show-report", "run", "-o", "run/run.sqlite").code == 2
    assert rows_in(stored, "run")
