"""Runs IBM ARES 0.2.1's own tests and example configs against us. pip fetches them, and none is kept.

python -m benchmarks.ibm [tests] [configs] [--source FOLDER]

Its tests also import scikit-learn, pytest-mock and requests-mock.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from tests.support.cli import ares
from tests.support.tiny_model import save_tiny_model

RELEASE = "ares-redteamer==0.2.1"
CORE = ["keyword_eval", "file_attack_goal", "attack_strategy", "multi_turn_strategy", "templates"]
CORE += ["utils", "show", "guardrail_reject"]
BROKEN_THERE = ("litellm-connector-example-ollama.yaml", "tap_example.yaml")
# Their tests load this model. A folder of its name, with random weights, takes its place.
THEIR_MODEL = "delphi-suite/v0-llama2-100k"
# Their mocks patch `requests`, which we do not use, so without this a test would call the real service.
NO_NETWORK = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("this benchmark has no network")
sys.addaudithook(refuse)
import pytest
sys.exit(pytest.main([*sys.argv[1:], "--import-mode=importlib"]))
"""


def fetch(folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", "ares-redteamer"]
    subprocess.run([*pip, "-d", folder, RELEASE], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return next(path for path in folder.iterdir() if path.is_dir())


def run_tests(root: Path) -> None:
    save_tiny_model(root / THEIR_MODEL)
    flags = ["tests", "--color=no", "--continue-on-collection-errors", "--junitxml=tests.xml"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "ARES_HOME": str(root)}
    subprocess.run([sys.executable, "-c", NO_NETWORK, *flags], cwd=root, env=environment, stdout=subprocess.DEVNULL)
    counts: dict[str, Counter[str]] = {}
    for case in ElementTree.parse(root / "tests.xml").iter("testcase"):
        file = re.findall(r"test_(\w+)", case.get("classname") or case.get("name", ""))[0]
        fault = next((part for part in case if part.tag in ("failure", "error", "skipped")), None)
        outcome = "passed" if fault is None else "skipped" if fault.tag == "skipped" else "failed"
        counts.setdefault(file, Counter())[outcome] += 1
        if fault is not None and outcome == "failed":
            cause = " ".join(re.findall(r"^E +(.*)", fault.text or "", re.MULTILINE)[:1]) or fault.get("message", "")
            print(f"FAILED {file} {case.get('name')}: {cause[:200]}")
    for file, count in counts.items():
        print(f"{file:25}{dict(count)}")
    for title, is_core in (("The eight core files", True), ("The other files", False)):
        total = sum((count for file, count in counts.items() if (file in CORE) == is_core), Counter[str]())
        print(f"{title}: {dict(total)}")


def run_configs(root: Path) -> None:
    files = sorted((root / "example_configs").rglob("*.yaml"))
    configs = [path for path in files if "red-teaming:" in path.read_text("utf-8") and path.name not in BROKEN_THERE]
    results = {path: ares(root, "evaluate", path, "--dry-run", env={"ARES_HOME": str(root)}) for path in configs}
    for path, done in results.items():
        if done.code:
            print(f"REFUSED {path.name}: {done.err.splitlines()[-1].replace(f'{root}/', '')}")
        for line in done.err.splitlines():
            if not done.code and re.search("is still '|in its place", line):
                print(f"PASSES {path.name}, with a {line.replace(f'{root}/', '')}")
    passed = sum(not done.code for done in results.values())
    print(f"{passed} of {len(configs)} configs pass --dry-run as they are shipped.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["tests", "configs"])
    parser.add_argument("--source", type=Path, help="the unpacked source distribution, if you have it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = arguments.source or fetch(Path(folder))
        for part in arguments.parts:
            root = shutil.copytree(source, Path(folder, part), ignore=shutil.ignore_patterns("src", "docs"))
            {"tests": run_tests, "configs": run_configs}[part](root)


if __name__ == "__main__":
    main()
