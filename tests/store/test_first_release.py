"""Runs that commit 971b0a8 wrote, most of them killed halfway. See `runs/first/write_runs.py`."""

import json
import shutil
import tarfile
from collections import Counter

import pytest

from tests.store.test_stored_runs import RUNS, holds
from tests.support.cli import ares, rows_in

NAMES = ["finished", "tree", "tools", "two_targets", "top10_model", "top10_application"]


def unpacked(name, folder):
    shutil.copytree(RUNS / "first", folder, dirs_exist_ok=True)
    shutil.copy(folder / f"{name}.yaml", folder / "config.yaml")
    with tarfile.open(folder / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for drop in ("uploads", "tenant"):
        (folder / drop).mkdir()
    return folder


@pytest.fixture(params=NAMES)
def project(request, tmp_path):
    return unpacked(request.param, tmp_path)


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def findings(rows):
    return {(row["target"], row["id"]) for row in rows if row["finding"]}


def resume(project):
    return ares(project, "evaluate", "config.yaml", "--resume", "--out", "run", "--json")


def assert_resumes_whole(project):
    before, whole = Counter(lines(project / "calls.jsonl")), Counter(lines(project / "whole.calls"))
    done = resume(project)
    assert done.code in (0, 3), done.err
    controls = sum(control["calls"] for control in done.json["controls"])
    sent = Counter(lines(project / "calls.jsonl"))
    assert sent >= whole >= before
    assert (sent - whole).total() == controls

    def attempts(rows):
        return [(row["target"], row["id"], row["evaluator"], row["prompt"], row["response"]) for row in rows]

    rows, unbroken = rows_in(project, "run"), lines(project / "whole.jsonl")
    assert attempts(rows) == attempts(unbroken)
    assert findings(rows) >= findings(lines(project / "rows.jsonl"))


def test_it_opens_reports_and_compares_unharmed(project):
    stored, rows = (project / "run/run.sqlite").read_bytes(), lines(project / "rows.jsonl")
    assert findings(rows)
    assert holds(rows_in(project, "run"), rows)
    summary = json.loads((project / "summary.json").read_text("utf-8"))
    assert holds(ares(project, "show-report", "run", "--format", "json").json, summary)
    for form in ("table", "csv", "markdown", "html", "junit", "sarif"):
        assert rows[0]["strategy"] in ares(project, "show-report", "run", "--format", form).out
    compared = ares(project, "compare", "run", "run", "--json").json
    assert ({(row["target"], row["id"]) for row in compared["open"]}, compared["new"]) == (findings(rows), [])
    assert (project / "run/run.sqlite").read_bytes() == stored


def test_its_findings_recur(project):
    replayed = ares(project, "replay", "run", "--config", "config.yaml", "--times", 1, "--json").json["findings"]
    assert {(row["target"], row["id"]) for row in replayed} == findings(lines(project / "rows.jsonl"))
    assert {row["status"] for row in replayed if row["kind"] == "proof"} == {"recurred"}


def test_it_resumes_and_resends_nothing(project):
    assert_resumes_whole(project)
