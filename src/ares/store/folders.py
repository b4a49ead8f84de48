"""Where runs live, and which is a config's newest."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ares.core import InputError
from ares.store.private import refuse_link
from ares.store.reader import Run

# Lists the runs that were sent to another folder with --out.
_ELSEWHERE = "elsewhere.txt"


def new_folder(report_path: Path) -> Path:
    folder = report_path / "runs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def remember(folder: Path, report_path: Path) -> None:
    runs, folder = report_path.resolve() / "runs", folder.resolve()
    if folder.parent != runs:
        with suppress(OSError, InputError):  # the run itself does not depend on it
            refuse_link(runs / _ELSEWHERE)
            runs.mkdir(parents=True, exist_ok=True)
            with (runs / _ELSEWHERE).open("ab") as listing:
                listing.write(bytes(folder) + b"\n")


def newest_run(
    report_path: Path, config: str, other_than: Path | None = None, before: str = "9999", *, as_baseline: bool = False
) -> Path | None:
    """`before` is a time as in `Manifest.started`. A trial of a policy is no run of its config.

    A run that failed against a baseline is none itself, or running the gate again would pass it.
    """
    folders = set((report_path / "runs").glob("*/"))
    with suppress(OSError):
        folders.update(
            Path(os.fsdecode(line)) for line in (report_path / "runs" / _ELSEWHERE).read_bytes().splitlines()
        )
    started: dict[Path, str] = {}
    for folder in folders:
        if other_than and folder.resolve() == other_than.resolve():
            continue
        with suppress(InputError):
            run = Run(folder)
            manifest = run.manifest
            if as_baseline and run.may_have_regressed:
                continue
            if manifest.config == config and manifest.started < before and not manifest.is_trial:
                started[folder] = manifest.started
    return max(started, key=started.__getitem__, default=None)
