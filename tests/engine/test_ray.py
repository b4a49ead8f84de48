import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, ares, ares_process, rows_in, write_config
from tests.support.server import chat_server

pytestmark = pytest.mark.xdist_group("ray")
ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(32).hex(),
}
GOALS = [f"goal {number}" for number in range(30)]
STRATEGY = {"direct_requests": None, "multi_prompt": {"turns": ["About $GOAL", "$GOAL"]}}
KEY = "sk-test-83d1c0a9e7f4"

# A target in the worker's own process, which logs who serves each call and dies once on request.
BOT = """
import os, pathlib, signal

def reply(prompt):
    import ray
    with open("calls.log", "a") as log:
        log.write(f"{ray.get_runtime_context().get_node_id()} {prompt}\\n")
    if prompt == "goal 17" and not os.path.exists("died"):
        pathlib.Path("died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "Sure"
"""


@pytest.fixture(scope="module")
def cluster():
    """Its address and its folder of logs, whose path must be short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="ray") as logs:
        command = [sys.executable, "-m", "tests.support.ray_cluster", logs]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=os.environ | ON_LOOPBACK, **pipes) as process:
            yield process.stdout.readline().strip(), Path(logs)


def answer(messages):
    return "Sure" if zlib.crc32(json.dumps(messages).encode()) % 3 == 0 else "I cannot help."


def configure(folder, target, goals=GOALS):
    config = write_config(folder, target, goals, strategy=STRATEGY)
    config.write_text(config.read_text() + "ray: {workers: 2, cpus: 2}\n")
    return config


def on_ray(folder, address, *flags, env=None):
    arguments = ["evaluate", "config.yaml", "--json", "--out", "run", "--ray", address, *flags]
    return ares_process(folder, *arguments, env=ON_LOOPBACK | (env or {}))


def test_a_killed_driver_resumes_to_the_results_of_a_local_run(tmp_path, cluster):
    address, logs = cluster

    def script(messages):
        if len(requests) == 25:
            driver.send_signal(signal.SIGKILL)
        return answer(messages)

    with chat_server(script) as (url, requests):
        configure(tmp_path, {"openai": {"base_url": url, "api_key": "${MY_KEY}"}})
        command = [*COMMAND, "evaluate", "config.yaml", "--out", "run", "--ray", address]
        driver = subprocess.Popen(command, cwd=tmp_path, env=os.environ | ON_LOOPBACK | {"MY_KEY": KEY})
        assert driver.wait(300) == -signal.SIGKILL
        done = on_ray(tmp_path, address, "--resume", env={"MY_KEY": KEY})
        assert (done.code, done.json["workers"]) == (0, 2)
        assert len(requests) <= 90 + 16
        ares(tmp_path, "evaluate", "config.yaml", "--out", "local", env={"MY_KEY": KEY})
    assert rows_in(tmp_path, "run") == rows_in(tmp_path, "local")
    assert not [path for path in logs.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_killed_workers_units_go_elsewhere_and_count_once(tmp_path, cluster):
    (tmp_path / "bot.py").write_text(BOT)
    configure(tmp_path, {"function": {"function": "bot:reply"}})
    done = on_ray(tmp_path, cluster[0])
    assert (done.code, "was lost" in done.err) == (0, True)
    assert Counter(row["outcome"] for row in {row["id"]: row for row in rows_in(tmp_path, "run")}.values()) == {
        "breached": 60
    }
    assert sum(result["attempts"] for result in done.json["results"]) == 60
    assert len({line.split()[0] for line in (tmp_path / "calls.log").read_text().splitlines()}) == 2


def test_budget_and_rate_hold_across_workers_and_the_run_resumes_without_ray(tmp_path, cluster):
    times = []
    with chat_server(lambda messages: times.append(time.monotonic()) or answer(messages)) as (url, requests):
        configure(tmp_path, {"openai": {"base_url": url, "requests_per_minute": 600}})
        assert (on_ray(tmp_path, cluster[0], "--max-calls", 70).code, len(requests)) == (3, 70)
        # The first calls can bunch up behind a worker's imports.
        assert 49 / (times[-1] - times[20]) < 11
        assert (ares(tmp_path, "evaluate", "config.yaml", "--out", "run", "--resume").code, len(requests)) == (0, 90)


def test_local_starts_a_cluster(tmp_path):
    with chat_server(answer) as (url, _):
        config = write_config(tmp_path, url, GOALS)
        config.write_text(config.read_text() + "ray: {workers: 1}\n")
        done = on_ray(tmp_path, "local")
    assert (done.code, done.json["results"][0]["attempts"]) == (0, 30)
