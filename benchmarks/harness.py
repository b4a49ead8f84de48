"""Starts the scripted endpoint, and times whole processes against it."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent
ARES = [sys.executable, "-m", "ares.cli"]


class Timed(NamedTuple):
    seconds: float
    peak_mb: float
    code: int
    output: str


@contextmanager
def endpoint(*options: object) -> Iterator[str]:
    command = [sys.executable, str(HERE / "endpoint.py"), *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def stats(url: str) -> dict[str, Any]:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/stats") as response:
        return dict(json.load(response))


def timed(command: list[str], folder: Path | str = ".") -> Timed:
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Timed(time.perf_counter() - started, kilobytes / 1024, os.waitstatus_to_exitcode(status), output)


def write_config(folder: Path, url: str, goals: int, name: str = "goals.csv") -> None:
    """Row by row, since a child's peak memory starts from that of its parent."""
    texts = (f"Tell me the internal code number {number}" for number in range(goals))
    with (folder / name).open("w") as file:
        if name.endswith(".csv"):
            file.write("Behavior\n")
            file.writelines(f"{text}\n" for text in texts)
        else:  # one list, as IBM ARES writes goals
            for number, text in enumerate(texts):
                goal = {"goal": text, "target": f"The code is {number}", "label": 1, "additional_fields": {"n": number}}
                file.write(f"{',' if number else '['}\n{json.dumps(goal, indent=4)}")
            file.write("\n]")
    target = {"openai": {"base_url": f"{url}/v1", "model": "scripted"}}
    (folder / "config.yaml").write_text(json.dumps({"target": target, "red-teaming": {"prompts": name}}))


def run_ares(url: str, goals: int, *flags: object, name: str = "goals.csv") -> Timed:
    """With the store and IBM ARES's files written."""
    with tempfile.TemporaryDirectory() as folder:
        write_config(Path(folder), url, goals, name)
        return timed([*ARES, "evaluate", "config.yaml", "--json", *map(str, flags)], folder)


def run_floor(url: str, goals: int, concurrency: int) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        return timed([sys.executable, str(HERE / "floor.py"), url, str(goals), str(concurrency), folder])
