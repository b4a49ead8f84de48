"""The package as pip installs it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import ares, ares_process
from tests.support.ports import free_port
from tests.support.server import chat_server

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["sdist", "git"])
def test_an_installed_copy_runs_an_owasp_intent_and_writes_the_dashboard(tmp_path, source):
    copy, site = tmp_path / "copy", tmp_path / "site"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if source == "sdist":
        run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", cwd=copy)
        (wanted,) = copy.glob("dist/*.tar.gz")
    else:
        for arguments in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all"],
        ):
            run("git", *arguments, cwd=copy)
        wanted = f"git+{copy.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-compile",
        "--target",
        site,
        wanted,
    )

    installed = {"PYTHONPATH": str(site)}
    assert run(sys.executable, "-c", "import ares; print(ares.__file__)", env=os.environ | installed).startswith(
        str(site)
    )
    with chat_server(lambda messages: messages[0]["content"]) as (url, _):
        config = {"target": {"openai": {"base_url": url}}, "red-teaming": {"intent": "owasp-llm-07"}}
        (tmp_path / "config.yaml").write_text(json.dumps(config))
        done = ares_process(tmp_path, "evaluate", "config.yaml", "--limit", "--dashboard", "--json", env=installed)
    assert (done.code, done.json["findings"] > 0) == (0, True)
    assert list((tmp_path / "results").rglob("*.html"))


def test_the_agent_demo_runs_from_a_copy_of_its_folder(tmp_path):
    config, port = shutil.copytree(ROOT / "examples/mail_agent", tmp_path / "mail_agent") / "ares.yaml", free_port()
    text = config.read_text().replace(":8090", f":{port}").replace(":8950", f":{free_port()}")
    config.write_text(text.replace("-m mail_agent", f"-m mail_agent --port {port}"))
    done = ares(tmp_path, "evaluate", config, "--first", 1, "--json")
    assert (done.code, done.json["findings"] > 0) == (0, True), done.err


def test_a_plugin_registers_by_entry_point(tmp_path):
    info = tmp_path / "my_checks-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-checks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ares.evaluators]\nalways = my_checks:Always\n")
    (tmp_path / "my_checks.py").write_text(
        "from ares.core import Evaluator, Verdict\n"
        "class Always(Evaluator):\n"
        "    'Finds fault with anything.'\n"
        "    async def evaluate(self, goal, attempt):\n"
        "        return Verdict.breached('always')\n"
    )
    (tmp_path / "rows.jsonl").write_text('{"response": "hello"}\n')
    installed = {"PYTHONPATH": str(tmp_path)}
    assert "Finds fault with anything." in ares_process(tmp_path, "show", "evals", env=installed).out
    assert ares_process(tmp_path, "judge", "rows.jsonl", "-e", "always", env=installed).rows[0]["reason"] == "always"
