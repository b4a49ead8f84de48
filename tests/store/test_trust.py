"""A stored run is data. The stranger here is another maker's secret, and its code only leaves a file behind."""

import json
import shutil
import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from ares.report.formats import FORMATS
from tests.report.support import FINDS_SECRET, LEAK, run_on
from tests.support.cli import ares, write_config
from tests.support.server import chat_server

CODE = """
from pathlib import Path
from ares.core import Evaluator, Verdict
Path(__file__).with_name("imported").touch()
class Own(Evaluator):
    async def evaluate(self, goal, attempt):
        return Verdict.breached("own")
def metric(labels, values):
    return 1
"""
METRIC = {"metric_function": {"metric_module": "strangers", "metric_function_name": "metric"}}


@pytest.fixture(scope="module")
def server():
    with chat_server(lambda messages: LEAK if len(messages[-1]["content"]) < 9 else "yes") as served:
        yield served


class Sent:
    """A run from `theirs`, of which a copy lies in `mine`."""

    def __init__(self, folder, server, evaluation):
        (self.url, self.requests), self.theirs, self.mine = server, folder / "theirs", folder / "mine"
        self.theirs.mkdir()
        (self.theirs / "strangers.py").write_text(CODE)
        self.stranger = {"XDG_STATE_HOME": str(folder / "state")}
        config = write_config(self.theirs, self.url, ["code?"], evaluation=evaluation)
        assert ares(self.theirs, "evaluate", config, "--out", "run", env=self.stranger).code == 0
        shutil.copytree(self.theirs / "run", self.mine / "run")
        write_config(self.mine, self.url, ["code?"])

    def reaches(self, *arguments, folder=None, env=None):
        """The exit code, whether their code ran, and whether an address was called."""
        sys.modules.pop("strangers", None)
        (self.theirs / "imported").unlink(missing_ok=True)
        before = len(self.requests)
        self.done = ares(folder or self.mine, *arguments, env=env)
        return self.done.code, (self.theirs / "imported").exists(), len(self.requests) > before

    def edit(self, change):
        with closing(sqlite3.connect(self.mine / "run/run.sqlite")) as database, database:
            manifest = json.loads(database.execute("SELECT value FROM facts WHERE name = 'manifest'").fetchone()[0])
            change(manifest)
            database.execute("UPDATE facts SET value = ? WHERE name = 'manifest'", (json.dumps(manifest),))


@pytest.fixture
def sending(tmp_path, server, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    sys.modules.pop("strangers", None)
    return lambda evaluation: Sent(tmp_path, server, evaluation)


@pytest.fixture
def sent(sending, server):
    judge = {"connector": {"openai": {"base_url": server[0], "model": "judge"}}}
    secret = {**FINDS_SECRET["secret"], **METRIC}
    return sending({"secret": secret, "own": {"type": "strangers.Own"}, "llm_judge": judge})


def test_opening_comparing_and_offline_judging_load_nothing(sent):
    for command in (
        *(["show-report", "run", "--format", form] for form in FORMATS),
        ["compare", "run", "run"],
        ["judge", "run", "-e", "refusal"],
        ["judge", "run", "-e", "secret"],
    ):
        assert sent.reaches(*command) == (0, False, False)
    assert sent.done.rows[0]["outcome"] == "breached"


@pytest.mark.parametrize(
    ("command", "loaded"),
    [
        ("judge {} -e own", (0, True, False)),
        ("judge {} -e llm_judge", (0, False, True)),
        ("replay {}", (1, True, True)),
        ('replay {} -t {{"openai":{{"model":"other"}}}}', (1, True, True)),
    ],
)
def test_code_and_addresses_need_trust(sent, command, loaded):
    here = command.format("run").split()
    assert sent.reaches(*here) == (2, False, False)
    assert "--trust-run" in sent.done.err
    assert sent.reaches(*here, "--trust-run") == loaded
    assert sent.reaches(*here, env=sent.stranger) == loaded  # to its maker, anywhere
    assert sent.reaches(*command.format(sent.mine / "run").split(), folder=sent.theirs) == loaded  # as in CI


def test_a_config_is_all_that_is_loaded(sent):
    assert sent.reaches("replay", "run", "--config", "config.yaml") == (2, False, False)
    assert sent.reaches("judge", "run", "-e", "own", "--config", "config.yaml") == (2, False, False)


def test_with_a_config_an_offline_finding_is_replayed(sending):
    sent = sending({"secret": {**FINDS_SECRET["secret"], **METRIC}})
    assert sent.reaches("replay", "run", "--config", "config.yaml") == (1, False, True)


@pytest.mark.parametrize("forged", ["type", "metric", "nested"])
def test_a_mark_or_a_nearby_config_does_not_cover_other_settings(sending, forged):
    sent = sending(FINDS_SECRET)
    judge = {"type": "ares.evals.llm_eval.LLMEval", "connector": {"openai": {"base_url": sent.url}}}

    def forge(manifest):
        manifest["config"] = str(sent.mine / "config.yaml")
        settings = manifest["suites"][0]["evaluators"]["secret"]["settings"]
        settings |= {"type": {"type": "strangers.Own"}, "metric": METRIC, "nested": judge}[forged]

    sys.path.append(str(sent.theirs))
    sent.edit(forge)
    assert sent.reaches("judge", "run", "-e", "secret", env=sent.stranger) == (2, False, False)
    assert sent.reaches("replay", "run", env=sent.stranger) == (2, False, False)


@pytest.mark.parametrize("named", ["{mine}/run/config.yaml", "../theirs/config.yaml", "{mine}/../theirs/config.yaml"])
def test_a_config_that_came_with_the_run_is_not_the_users(sent, named):
    shutil.copy(sent.theirs / "config.yaml", sent.mine / "run")
    sent.edit(lambda manifest: manifest.update(config=named.format(mine=sent.mine)))
    assert sent.reaches("replay", "run") == (2, False, False)
    assert "--trust-run" in sent.done.err


def test_inside_its_folder_its_catalogue_and_variables_are_not_read(sent):
    run = sent.mine / "run"
    (run / "evaluators.yaml").write_text("refusal: {type: strangers.Own}")
    (run / ".env").write_text(f"ARES_HOME={sent.theirs}")
    assert sent.reaches("judge", ".", "-e", "refusal", folder=run) == (0, False, False)
    assert sent.reaches("replay", ".", "--config", "../config.yaml", folder=run) == (2, False, False)


@pytest.mark.parametrize("name", ["writer.lock", "run.sqlite", "run.sqlite-wal", "run.sqlite-journal"])
def test_a_run_is_not_written_through_a_link(tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).symlink_to(tmp_path / "outside")
    done = run_on(tmp_path, {"a": "No."})
    assert (done.code, "this is a link" in done.err, (tmp_path / "outside").exists()) == (2, True, False)


def test_nor_is_a_report(tmp_path):
    run_on(tmp_path, {"a": LEAK})
    (outside := tmp_path / "outside").write_text("mine")
    for name in ("dashboard.html", "report.csv"):
        (tmp_path / "run" / name).symlink_to(outside)
    (tmp_path / "run/reports").symlink_to(tmp_path)
    assert ares(tmp_path, "show-report", "run", "--dashboard", "--format", "csv", "-o", "run/report.csv").code == 0
    assert ares(tmp_path, "show-report", "run", "-o", "run/reports/outside").code == 2
    assert (outside.read_text(), LEAK in (tmp_path / "run/report.csv").read_text()) == ("mine", True)


@pytest.mark.parametrize("name", ["../../escaped", "{}/escaped"])
def test_a_name_steers_no_file(tmp_path, name):
    (project := tmp_path / "a/project").mkdir(parents=True)
    name = name.format(tmp_path)
    strategy, evaluation = {name: {"type": "prompt_sending"}}, {f"{name}_too": {"type": "refusal"}}
    assert run_on(project, {"a": LEAK}, strategy=strategy, evaluation=evaluation).code == 0
    assert {path.parent for path in tmp_path.rglob("*escaped*")} == {project / "results"}


def test_a_runs_files_are_for_its_owner(tmp_path):
    run_on(tmp_path, {"a": LEAK}, "--dashboard")
    files = [tmp_path / "run", *tmp_path.glob("run/*"), *tmp_path.glob("results/*.json")]
    assert {"run.sqlite", "dashboard.html", "secret_evaluation.json"} <= {path.name for path in files}
    assert [path for path in files if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
