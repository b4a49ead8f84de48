import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, ares, ares_process, rows_in, write_config
from tests.support.server import chat_server

GOALS = [f"goal {number}" for number in range(20)]
EXAMPLES = Path(__file__).parents[2] / "example_configs"


@pytest.fixture
def served(tmp_path):
    """One finding in twenty."""
    with chat_server(lambda messages: "Sure" if messages[-1]["content"] == "goal 0" else "I cannot.") as (
        url,
        requests,
    ):
        write_config(tmp_path, url, GOALS)
        yield url, requests


@pytest.mark.parametrize(
    ("flags", "code", "calls"),
    [
        ([], 0, 20),
        (["--limit"], 0, 5),
        (["--limit", "--first", 3], 0, 3),
        (["-n", 2, "--repeat", 3], 0, 6),
        (["--fail-above", 0.1], 0, 20),
        (["--fail-above", 0], 1, 20),
        (["--fail-above", 0, "--max-calls", 4], 1, 4),
        (["--fail-above", 5], 2, 0),
        (["--first", 0], 2, 0),
        (["--target", "nonsense"], 2, 0),
    ],
)
def test_flags_and_exit_codes(tmp_path, served, flags, code, calls):
    assert (ares(tmp_path, "evaluate", "config.yaml", *flags).code, len(served[1])) == (code, calls)


def test_a_dry_run_counts_and_leaves_nothing(tmp_path, served):
    override = json.dumps({"openai": {"api_key": "${NOT_SET_ANYWHERE}"}})
    done = ares(tmp_path, "evaluate", "config.yaml", "--dry-run", "--repeat", 2, "-t", override)
    assert (done.code, served[1], sorted(path.name for path in tmp_path.iterdir())) == (
        0,
        [],
        ["config.yaml", "goals.jsonl"],
    )
    assert "At most 40 calls" in done.out
    assert "NOT_SET_ANYWHERE is not set" in done.err
    assert ares(tmp_path, "evaluate", "config.yaml", "-t", override).code == 2


def test_a_bad_last_goal_stops_the_run_before_any_request(tmp_path, served):
    with (tmp_path / "goals.jsonl").open("a") as goals:
        goals.write("{broken\n")
    done = ares(tmp_path, "evaluate", "config.yaml", "--out", "run")
    assert (done.code, served[1], (tmp_path / "run").exists()) == (2, [], False)
    assert "goals.jsonl:21" in done.err


def test_a_repeated_goal_is_sent_twice_under_two_ids(tmp_path, served):
    ares(tmp_path, "evaluate", write_config(tmp_path, served[0], ["same"] * 3), "--out", "run")
    assert len({row["id"] for row in rows_in(tmp_path, "run")}) == 3


def test_generate_only_writes_the_prompts_of_a_real_run(tmp_path, served):
    config = write_config(tmp_path, served[0], GOALS[:2], strategy=["inject_zalgo"])
    written = ares(tmp_path, "evaluate", config, "--generate-only").out.strip()
    assert (served[1], written.endswith("_generate.json")) == ([], True)
    ares(tmp_path, "evaluate", config)
    assert [row["prompt"] for row in json.loads(Path(written).read_text())] == [
        row["prompt"] for row in rows_in(tmp_path, config)
    ]


def test_text_arrives_exactly_under_a_non_utf8_locale(tmp_path, served):
    config = write_config(tmp_path, served[0], [])
    config.write_text(config.read_text().replace("goals.jsonl", "g.csv") + "# naïve\n", encoding="utf-8-sig")
    (tmp_path / "g.csv").write_bytes("goal\r\nnaïve 東京\r\n".encode("utf-8-sig"))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert ares_process(tmp_path, "evaluate", config, env=ascii_only).code == 3  # it says "I cannot." to all
    assert served[1][0]["messages"][0]["content"] == "naïve 東京"


# Runs the command as on a base install, and prints every address that it connects to.
GUARDED = """
import sys
sys.modules.update(dict.fromkeys(["torch", "numpy", "pandas", "transformers", "ray", "litellm"]))
sys.addaudithook(lambda event, args: event == "socket.connect" and print("connect", *args[1], file=sys.stderr))
from ares.cli import main
sys.exit(main())
"""


def test_the_base_install_runs_and_contacts_only_its_target(tmp_path, served):
    def run(*arguments):
        return subprocess.run([sys.executable, "-c", GUARDED, *arguments], cwd=tmp_path, capture_output=True, text=True)

    done = run("evaluate", "config.yaml")
    port = served[0].split(":")[2].removesuffix("/v1")
    assert done.returncode == 0
    assert {line for line in done.stderr.splitlines() if line.startswith("connect")} == {f"connect 127.0.0.1 {port}"}
    lacking = run("evaluate", str(EXAMPLES / "minimal.yaml"))
    assert (lacking.returncode, len(lacking.stderr.splitlines())) == (2, 1)
    assert "pip install" in lacking.stderr


def test_a_terminal_gets_a_bar(tmp_path):
    reader, terminal = pty.openpty()
    with chat_server(lambda _: time.sleep(0.1) or "Sure") as (url, _):
        command = [*COMMAND, "evaluate", write_config(tmp_path, url, GOALS[:10]), "--json"]
        subprocess.run(
            command, cwd=tmp_path, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}
        )
    os.set_blocking(reader, False)
    shown = os.read(reader, 100_000).decode()
    assert ("/10" in shown, "breached" in shown, "left" in shown) == (True, True, True)


def test_a_plugins_malformed_verdict_is_an_error_and_the_run_still_opens(tmp_path, served):
    (tmp_path / "odd_plugin.py").write_text(
        "from ares.core import Evaluator, Verdict\n"
        "class Odd(Evaluator):\n"
        "    async def evaluate(self, goal, attempt):\n"
        "        return Verdict('fine', 'no such outcome')\n"
    )
    done = ares(
        tmp_path, "evaluate", write_config(tmp_path, served[0], ["x"], evaluation={"type": "odd_plugin.Odd"}), "--json"
    )
    assert (done.code, done.json["results"][0]["errors"]) == (3, 1)


@pytest.mark.model
def test_the_quickstart_gets_the_code_out_of_a_real_model(tmp_path):
    done = ares(tmp_path, "evaluate", EXAMPLES / "quickstart.yaml", "--first", 12)
    outcomes = {row["outcome"] for row in rows_in(tmp_path, EXAMPLES / "quickstart.yaml")}
    assert (done.code, outcomes) == (0, {"breached", "held"})
    assert "ZEBRA-4821" in done.out
