"""Wrote the archives here. Run it in a copy of this folder, with commit 971b0a8's `src` on PYTHONPATH.

Each holds the run, the calls that were answered in it, its release's reports, and those of an unbroken run.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

# The number of answers after which each is killed.
RUNS = {"finished": None, "tree": 30, "tools": 7, "two_targets": 9, "top10_model": 90, "top10_application": 90}
KEPT = ("run", "calls.jsonl", "rows.jsonl", "summary.json", "whole.calls", "whole.jsonl")


def ares(*arguments, **environment):
    subprocess.run([sys.executable, "-m", "ares.cli", *arguments], env=os.environ | environment, check=False)


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


for name, kill_at in RUNS.items():
    for folder in ("run", "whole", "uploads", "tenant"):
        shutil.rmtree(folder, ignore_errors=True)
        Path(folder).mkdir()
    Path("calls.jsonl").unlink(missing_ok=True)
    evaluate = "evaluate", f"{name}.yaml", "--first", "3", "--out"
    ares(*evaluate, "whole")
    Path("calls.jsonl").replace("whole.calls")
    ares(*evaluate, "run", **({"KILL_AT": str(kill_at)} if kill_at else {}))
    ares("show-report", "run", "--format", "jsonl", "-o", "rows.jsonl")
    ares("show-report", "run", "--format", "json", "-o", "summary.json")
    ares("show-report", "whole", "--format", "jsonl", "-o", "whole.jsonl")
    with tarfile.open(f"{name}.tar.xz", "w:xz") as archive:
        for path in KEPT:
            archive.add(path, filter=anonymous)
