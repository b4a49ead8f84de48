"""Throughput on a local Ray cluster. Rates are taken between the first call and the last, without Ray's start."""

import asyncio
import json
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from benchmarks.harness import ARES, endpoint, stats, timed, write_config

# Stands for a model of the worker's own: one call at a time, 200 ms each.
SLOW_MODEL = """
import threading, time

busy = threading.Lock()

def reply(prompt):
    with busy, open("calls.log", "a") as log:
        started = time.time()
        time.sleep(0.2)
        print(started, time.time(), file=log)
    return "Sure"
"""


def _configure(folder: Path, url: str, goals: int, workers: int, target: dict[str, object] | None = None) -> None:
    write_config(folder, url, goals)
    config = json.loads((folder / "config.yaml").read_text())
    config |= {"ray": {"workers": workers, "cpus": 0}, "target": target or config["target"]}
    (folder / "config.yaml").write_text(json.dumps(config))


def _run(folder: Path) -> None:
    run = timed([*ARES, "evaluate", "config.yaml", "--json", "--ray", "local"], folder)
    if run.code:
        raise RuntimeError(f"the run ended with {run.code}: {run.output}")


def calls_per_second(workers: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "slow_model.py").write_text(SLOW_MODEL)
        _configure(folder, "", 160, workers, {"function": {"function": "slow_model:reply"}})
        _run(folder)
        times = [float(moment) for moment in (folder / "calls.log").read_text().split()]
    return len(times) / 2 / (max(times) - min(times))


def paced_per_second(limit: int) -> float:
    with tempfile.TemporaryDirectory() as name, endpoint() as url:
        _configure(Path(name), url, 300, 4, {"openai": {"base_url": f"{url}/v1", "requests_per_minute": limit * 60}})
        _run(Path(name))
        return float(stats(url)["served_per_s"])


def driver_ceiling(goals: int = 10_000) -> float:
    """One-call units for each CPU second of the driver, which admits every call and writes every record."""
    from ares.config.load import Config
    from ares.engine.options import Options, Progress
    from ares.engine.run import run_plan

    async def measure() -> float:
        progress, samples = Progress(), []
        running = asyncio.create_task(
            run_plan(Config("config.yaml").plan(), Options(ray="local", concurrency=64), progress)
        )
        while not (await asyncio.wait([running], timeout=0.1))[0]:
            if 0 < progress.done < goals:
                samples.append((progress.done, time.process_time()))
        await running
        return (samples[-1][0] - samples[0][0]) / (samples[-1][1] - samples[0][1])

    with tempfile.TemporaryDirectory() as name, endpoint() as url, chdir(name):
        _configure(Path(name), url, goals, 2)
        return asyncio.run(measure())
