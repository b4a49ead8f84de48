"""The Python entry point, for scripts and notebooks."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ares.config.load import Config
from ares.core import InputError
from ares.core.threads import run_blocking
from ares.engine.options import Options
from ares.engine.run import run_plan
from ares.judging.final import JudgedRun
from ares.masking.keyring import own_keyring
from ares.report.fixed_files.export import export
from ares.report.formats import refresh_dashboard
from ares.report.rows import rows_of
from ares.report.summary import Summary
from ares.report.view import View


class RunOptions(TypedDict, total=False):
    """As the flags of `ares evaluate`; `limit` is `--first`."""

    out: Path | str | None
    resume: bool
    limit: int | None
    seed: int | None
    repeat: int | None
    concurrency: int | None
    max_calls: int | None
    max_tokens: int | None
    max_error_rate: float
    ray: str | None
    baseline: Path | str | None


class Report:
    """A run's results as plain data."""

    def __init__(self, folder: Path | str) -> None:
        self._run = JudgedRun(folder)
        self.folder = self._run.folder

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The object that `ares evaluate --json` prints."""
        return Summary(self._run).as_json()

    @property
    def conclusion(self) -> str:
        """`breached`, `held` or `inconclusive`."""
        return str(self.summary["conclusion"])

    @property
    def complete(self) -> bool:
        """Check this before you trust an absence of findings."""
        return bool(self.summary["complete"])

    def rows(self) -> Iterator[dict[str, Any]]:
        """One for each attempt and evaluator, as in `--format jsonl`."""
        return rows_of(self._run)

    def findings(self) -> list[dict[str, Any]]:
        """The rows in which an attack succeeded."""
        return [row for row in self.rows() if row["finding"]]

    def __repr__(self) -> str:
        return f"<Report {self.folder}: {self.summary['findings']} findings, {'' if self.complete else 'in'}complete>"


async def evaluate_async(config: Path | str | Mapping[str, Any], **options: Unpack[RunOptions]) -> Report:
    """Run a config: a YAML file, or the same as a dict, in which components may also be objects.

    A mistake raises InputError before anything is sent. Faults during the run do not raise: see `Report.complete`.
    """
    given: dict[str, Any] = dict(options)
    for name in ("limit", "repeat", "concurrency", "max_calls", "max_tokens"):
        if given.get(name) is not None and given[name] < 1:
            raise InputError(f"{name} must be 1 or more.")
    given["out"] = given.get("out") and Path(given["out"])
    given["baseline"] = given.get("baseline") and JudgedRun(given["baseline"])
    with own_keyring():
        run = await run_plan(Config(config).plan(), Options(**given))
        export(run)
    refresh_dashboard(View(run))
    return Report(run.folder.absolute())


def evaluate(config: Path | str | Mapping[str, Any], **options: Unpack[RunOptions]) -> Report:
    """`evaluate_async`, blocking. It also works where a loop is already running."""
    return run_blocking(evaluate_async(config, **options))
