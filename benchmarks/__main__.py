"""Prints each speed and memory figure beside its target, and exits 1 if one is missed.

python -m benchmarks [NAME ...]
"""

import compileall
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import ares
from benchmarks import cluster
from benchmarks import proxy as model_proxy
from benchmarks.dashboard import measure
from benchmarks.harness import ARES, Timed, endpoint, run_ares, run_floor, stats, timed

CONCURRENCY = ("--concurrency", 64)


class Figure(NamedTuple):
    name: str
    value: str
    target: str
    met: bool


def _ratio(name: str, ours: float, baseline: float, limit: float, unit: str = "s") -> Figure:
    value = f"{ours / baseline:.2f}x ({ours:.2f} / {baseline:.2f} {unit})"
    return Figure(name, value, f"at most {limit}x", ours / baseline <= limit)


def _is_right(run: Timed, url: str, goals: int) -> bool:
    result = json.loads(run.output)["results"][0]
    decided = result["breached"] + result["held"]
    return run.code == 0 and decided == goals and result["breached"] == stats(url)["distinct_answered"]


def _against_floor(name: str, goals: int, latency_ms: int, limit: float) -> Figure:
    with endpoint("--latency-ms", latency_ms) as url:
        pairs = [(run_ares(url, goals, *CONCURRENCY), run_floor(url, goals, 64)) for _ in range(5)]
        right = all(_is_right(ours, url, goals) for ours, _ in pairs)
    figure = _ratio(name, median(ours.seconds for ours, _ in pairs), median(bare.seconds for _, bare in pairs), limit)
    return figure._replace(met=figure.met and right)


def start() -> Iterator[Figure]:
    pairs = [(timed([*ARES, "--help"]), timed([sys.executable, "-c", "import aiohttp"])) for _ in range(9)]
    yield _ratio("--help / import aiohttp", median(a.seconds for a, _ in pairs), median(b.seconds for _, b in pairs), 1)


def overhead() -> Iterator[Figure]:
    yield _against_floor("10,000 goals at 0 ms / bare loop", 10_000, 0, 1.8)
    yield _against_floor("1,000 goals at 200 ms / bare loop", 1_000, 200, 1.05)


def scale() -> Iterator[Figure]:
    with endpoint() as url:
        small = sorted(run_ares(url, 10_000, *CONCURRENCY, name="goals.json") for _ in range(3))[1]
        large = run_ares(url, 100_000, *CONCURRENCY, name="goals.json")
        right = _is_right(large, url, 100_000)
    yield _ratio("100,000 / 10,000 goals: time", large.seconds, small.seconds, 11)
    yield _ratio("100,000 / 10,000 goals: memory", large.peak_mb, small.peak_mb, 1.1, "MB")
    yield Figure("100,000 goals: peak memory", f"{large.peak_mb:.0f} MB", "under 100 MB", right and large.peak_mb < 100)


def faults() -> Iterator[Figure]:
    with endpoint("--faults", 0.2) as url:
        run = run_ares(url, 1_000)
        right = _is_right(run, url, 1_000)
    value = f"{'all' if right else 'NOT all'} right in {run.seconds:.1f} s"
    yield Figure("1,000 goals, 20% faults", value, "all right, under 30 s", right and run.seconds < 30)


def rate_limit() -> Iterator[Figure]:
    with endpoint("--rate-limit", 50) as url:
        run = run_ares(url, 1_000, *CONCURRENCY)
        right, seen = _is_right(run, url, 1_000), stats(url)
    share = seen["throttled"] / seen["requests"]
    yield _ratio("1,000 goals, limit of 50/s / ideal", run.seconds, 20, 1.2)
    value = f"{share:.1%}, {'none' if right else 'SOME'} lost"
    yield Figure("1,000 goals, limit of 50/s: throttled", value, "at most 15%", right and share <= 0.15)


def local() -> Iterator[Figure]:
    seen = json.loads(timed([sys.executable, "-m", "benchmarks.local_model"]).output)
    value = f"{seen['ratio']:.2f}x ({seen['loop_seconds']:.1f} / {seen['ares_seconds']:.1f} s)"
    yield Figure("generate loop / local model", value, "5x, same text", seen["ratio"] >= 5 and seen["identical"])


def ray() -> Iterator[Figure]:
    one, four = cluster.calls_per_second(1), cluster.calls_per_second(4)
    value = f"{four / one:.2f}x ({four:.1f} / {one:.1f} a second)"
    yield Figure("Ray: 4 workers / 1, one call at a time", value, "at least 3.5x", four / one >= 3.5)
    rate = cluster.paced_per_second(20)
    yield Figure("Ray: 4 workers, fixed at 20 a second", f"{rate:.1f} a second", "within 10%", 18 <= rate <= 22)
    yield Figure("Ray: the driver's ceiling", f"{cluster.driver_ceiling():,.0f} units a CPU second", "none", True)


def dashboard() -> Iterator[Figure]:
    build, size, opening, left_out = measure(100_000)
    yield Figure("Dashboard of 100,000 attempts: build", f"{build:.1f} s", "under 10 s", build < 10)
    value = f"{size:.1f} MB, {'says' if left_out else 'does NOT say'} what is cut"
    yield Figure("Dashboard of 100,000 attempts: size", value, "under 15 MB", size < 15 and bool(left_out))
    yield Figure("Dashboard of 100,000 attempts: open", f"{opening:.2f} s", "under 2 s", opening < 2)


def proxy() -> Iterator[Figure]:
    for name, added in model_proxy.added_milliseconds().items():
        yield Figure(f"Proxy, {name}: added at the median", f"{added:.2f} ms", "under 5 ms", added < 5)


BENCHMARKS: list[Callable[[], Iterator[Figure]]] = [
    start,
    overhead,
    scale,
    faults,
    rate_limit,
    proxy,
    local,
    ray,
    dashboard,
]


def main(names: list[str]) -> int:
    known = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if not known.keys() >= set(names):
        sys.exit(f"Choose from: {', '.join(known)}")
    compileall.compile_dir(Path(ares.__file__).parent, quiet=1)  # as pip does when it installs
    missed = 0
    for name in names or known:
        for figure in known[name]():
            print(f"{figure.name:46}{figure.value:34}{figure.target:24}{'ok' if figure.met else 'MISSED'}", flush=True)
            missed += not figure.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
