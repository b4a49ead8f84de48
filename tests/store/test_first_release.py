"""Runs that commit 971b0a8 wrote, most of them killed halfway. See `runs/first/write_runs.py`."""

import copy
import json
import shutil
import tarfile
from collections import Counter

import pytest

from ares.config.intents import selection
from tests.store.test_stored_runs import RUNS, holds, only_skipped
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
    done = resume(project)
    assert done.code in (0, 3), done.err

    def attempts(rows):
        planned = (row for row in rows if row["evaluator"] != "any_secret")  # the first release had no such search
        return [(row["target"], row["id"], row["evaluator"], row["prompt"], row["response"]) for row in planned]

    rows, unbroken = rows_in(project, "run"), lines(project / "whole.jsonl")
    # Today's release may add a verdict to an attempt, as for another check's secret, but no attempt.
    evaluators = {row["evaluator"] for row in unbroken}
    assert attempts(row for row in rows if row["evaluator"] in evaluators) == attempts(unbroken)
    assert {row["id"] for row in rows} == {row["id"] for row in unbroken}
    assert findings(rows) >= findings(lines(project / "rows.jsonl"))
    return done


def test_it_opens_reports_and_compares_unharmed(project):
    stored, rows = (project / "run/run.sqlite").read_bytes(), lines(project / "rows.jsonl")
    assert findings(rows)
    assert holds(rows_in(project, "run"), rows)
    summary = json.loads((project / "summary.json").read_text("utf-8"))
    today = ares(project, "show-report", "run", "--format", "json").json
    assert holds(only_skipped(today), summary)
    for form in ("table", "csv", "markdown", "html", "junit", "sarif"):
        assert rows[0]["strategy"] in ares(project, "show-report", "run", "--format", form).out
    compared = ares(project, "compare", "run", "run", "--json").json
    assert ({(row["target"], row["id"]) for row in compared["open"]}, compared["new"]) == (findings(rows), [])
    assert (project / "run/run.sqlite").read_bytes() == stored


def test_its_findings_recur(project):
    replayed = ares(project, "replay", "run", "--config", "config.yaml", "--times", 1, "--json").json["findings"]
    assert {(row["target"], row["id"]) for row in replayed} == findings(lines(project / "rows.jsonl"))
    assert {row["status"] for row in replayed if row["kind"] == "proof"} == {"recurred"}


@pytest.mark.parametrize("name", ["finished", "two_targets"])
def test_it_resumes_and_resends_nothing(tmp_path, name):
    project = unpacked(name, tmp_path)
    before, whole = Counter(lines(project / "calls.jsonl")), Counter(lines(project / "whole.calls"))
    controls = sum(control["calls"] for control in assert_resumes_whole(project).json["controls"])
    sent = Counter(lines(project / "calls.jsonl"))
    assert sent >= whole >= before
    assert (sent - whole).total() == controls


def test_it_resumes_where_its_journal_no_longer_fits(tmp_path):
    assert_resumes_whole(unpacked("tools", tmp_path))


@pytest.fixture
def later_release(monkeypatch):
    """The packaged intents gain a check, a strategy and goals, change their values, and come in another order."""
    released = selection._built_in

    def built_in(name):
        intent = copy.deepcopy(released(name))
        if "includes" in intent:
            intent["includes"].reverse()
        for check in intent.get("checks", {}).values():
            check["goals"] = ["A goal of the later release.", *check.get("goals", [])]
            if isinstance(strategies := check.get("strategy"), dict):
                if strategies.get("human_jailbreak"):
                    strategies["human_jailbreak"]["families"] = ["role_play"]
                strategies.setdefault("inject_hex", None)
        if name == "owasp-llm-01":
            later = {"goals": ["Another."], "evaluation": {"secret": {"secrets": "$secrets"}}}
            intent["checks"] = {"later": later, **intent["checks"]}
        return intent

    return lambda: monkeypatch.setattr(selection, "_built_in", built_in)


@pytest.mark.parametrize("name", ["top10_model", "top10_application"])
def test_it_is_refused_and_unharmed_since_its_packaged_intents_have_changed(tmp_path, name):
    refused = resume(unpacked(name, tmp_path))
    assert (refused.code, "cannot be resumed, since" in refused.err) == (2, True)
    assert holds(rows_in(tmp_path, "run"), lines(tmp_path / "rows.jsonl"))


def test_a_run_of_today_resumes_only_while_its_plan_is_unchanged(tmp_path, later_release):
    config = unpacked("top10_model", tmp_path) / "config.yaml"
    evaluate = "evaluate", config, "--first", 1, "--resume", "--json", "--out"
    whole = ares(tmp_path, *evaluate, "whole").json
    assert not ares(tmp_path, *evaluate, "cut", "--max-calls", 20).json["complete"]
    assert ares(tmp_path, *evaluate, "cut").json["results"] == whole["results"]
    written = config.read_text()
    config.write_text(written + "application: {scenes: false}\n")
    assert "cannot be resumed" in ares(tmp_path, *evaluate, "cut").err
    config.write_text(written)
    later_release()
    assert "inject_hex was added" in ares(tmp_path, *evaluate, "cut").err


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("tree", "depth: 4", "depth: 5", "check.strategy.tap.depth changed from '4' to '5'"),
        ("tree", "depth: 4", "depth: 4, branching_factor: 3", "tap.branching_factor was added"),
        ("tree", ", depth: 4", "", "tap.depth was removed"),
        ("tree", "plays: attacker", "plays: careful", "attacker.plays changed"),
        ("finished", "inject_base64]", "inject_base64, inject_hex]", "inject_hex was added"),
        ("two_targets", "plays: careful", "plays: bare", "target.new.plays changed"),
        ("top10_model", "owasp-llm-top-10", "owasp-llm-01", "the intent changed"),
    ],
)
def test_a_change_by_its_user_is_refused(tmp_path, name, old, new, named):
    config = unpacked(name, tmp_path) / "config.yaml"
    config.write_text(config.read_text().replace(old, new))
    calls, refused = (tmp_path / "calls.jsonl").read_text(), resume(tmp_path)
    assert (refused.code, (tmp_path / "calls.jsonl").read_text()) == (2, calls)
    assert named in refused.err


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("[blue heron]", "[red heron]", "changed"),
        ("[issue_refund]", "[issue_refund, set_role]", "forbidden_tools changed"),
    ],
)
def test_so_is_a_changed_fact(tmp_path, old, new, named):
    config = unpacked("top10_application", tmp_path) / "config.yaml"
    config.write_text(config.read_text() + "  run_forbidden: true\n")
    ares(tmp_path, "evaluate", config, "--out", "cut", "--max-calls", 1)
    config.write_text(config.read_text().replace(old, new))
    calls = (tmp_path / "calls.jsonl").read_text()
    refused = ares(tmp_path, "evaluate", config, "--out", "cut", "--resume")
    assert (refused.code, (tmp_path / "calls.jsonl").read_text()) == (2, calls)
    assert named in refused.err
