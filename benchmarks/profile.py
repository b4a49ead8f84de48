"""Where a run's time goes, beside the bare loop's: the profile in docs/measurements.md.

python -m benchmarks.profile
"""

import json
import runpy
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from time import process_time
from types import FrameType

from benchmarks.harness import HERE, endpoint, run_ares, run_floor, stats, timed, write_config

GOALS, CONCURRENCY, ROUNDS = 10_000, 64, 5
# A sample goes to the first part that has a frame on the stack, and else to the innermost frame that names a part.
ANYWHERE = {
    "Imports": ("<frozen importlib",),
    "The summary, and IBM ARES's files": ("ares/report/",),
    "The verdict": ("ares/evals/",),
    "Reading goals, and the store": ("ares/store/", "ares/goals/"),
    "Controls and the conclusion": ("ares/judging/",),
}
LIBRARIES = "aiohttp and the event loop"
INNERMOST = {
    LIBRARIES: ("/aiohttp/", "benchmarks/floor.py"),
    "Building requests and reading replies": ("ares/connectors/", "ares/wire/"),
    "Journal, retries, limits and deadline": ("ares/engine/calls/",),
    "The strategy's lifecycle, and scheduling": ("ares/core/", "ares/strategies/", "ares/engine/", "ares/config/"),
}


def part_of(frame: FrameType | None) -> str:
    files = []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    anywhere = (part for part, marks in ANYWHERE.items() if any(mark in file for file in files for mark in marks))
    innermost = (part for file in files for part, marks in INNERMOST.items() if any(mark in file for mark in marks))
    return next(anywhere, None) or next(innermost, LIBRARIES)


def sample(script: str) -> None:
    """Run a script in this process, and print the CPU seconds of each part, without the sampler's own."""
    seconds: Counter[str] = Counter()
    last = process_time()

    def take(_: int, frame: FrameType | None) -> None:
        nonlocal last
        spent = process_time() - last
        seconds[part_of(frame)] += spent
        last = process_time()

    signal.signal(signal.SIGPROF, take)
    signal.setitimer(signal.ITIMER_PROF, 0.004, 0.004)
    try:
        runpy.run_path(script, run_name="__main__")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        print("\n" + json.dumps(seconds))


def sampled(folder: str, script: Path, *arguments: object) -> Counter[str]:
    start = f"import sys; sys.path.insert(0, {str(HERE.parent)!r}); from benchmarks.profile import sample"
    done = timed([sys.executable, "-c", f"{start}; sample({str(script)!r})", *map(str, arguments)], folder)
    if done.code:
        sys.exit(f"{script} failed")
    return Counter(json.loads(done.output.splitlines()[-1]))


def cpu_by_part() -> None:
    import ares

    ours: Counter[str] = Counter()
    bare: Counter[str] = Counter()
    with endpoint() as url, tempfile.TemporaryDirectory() as folder:
        write_config(Path(folder), url, GOALS)
        command = Path(ares.__file__).parent / "cli" / "__main__.py"
        for _ in range(ROUNDS):
            ours += sampled(folder, command, "evaluate", "config.yaml", "--json", "--concurrency", CONCURRENCY)
            bare += sampled(folder, HERE / "floor.py", url, GOALS, CONCURRENCY, folder)
    print(f"| CPU seconds, for {GOALS:,} goals at 0 ms | ARES | Bare loop |")
    for part, seconds in [*ours.most_common(), ("All", ours.total())]:
        theirs = bare.total() if part == "All" else bare[part]
        print(f"| {part} | {seconds / ROUNDS:.2f} | {f'{theirs / ROUNDS:.2f}' if theirs else ''} |")


def time_by_phase() -> None:
    rows = []
    for _ in range(ROUNDS):
        row = []
        for run in (lambda url: run_ares(url, 1_000, "--concurrency", 64), lambda url: run_floor(url, 1_000, 64)):
            with endpoint("--latency-ms", 200) as url:
                whole, sending = run(url).seconds, stats(url)["span_s"]
            row += [sending, whole - sending]
        rows.append(row)
    sending, around, bare_sending, bare_around = map(median, zip(*rows, strict=True))
    print("\n| Seconds, for 1,000 goals at 200 ms | ARES | Bare loop |")
    print(f"| From the first request to the last reply | {sending:.2f} | {bare_sending:.2f} |")
    print(f"| Before and after | {around:.2f} | {bare_around:.2f} |")


if __name__ == "__main__":
    cpu_by_part()
    time_by_phase()
