"""IBM ARES's `RedTeamer`, over our engine. New code calls `ares.evaluate`."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ares import api
from ares.config.describe import manifest_of
from ares.config.load import Config
from ares.config.nodes import with_connectors
from ares.config.targets import build_target
from ares.core import InputError
from ares.core.threads import run_blocking
from ares.engine.options import DEFAULT_LIMIT, Options
from ares.engine.preview import write_prompts
from ares.files.documents import Place
from ares.ibm.blocking import Blocking
from ares.ibm.config import save_file
from ares.judging.final import JudgedRun
from ares.report import formats
from ares.report.fixed_files.export import export
from ares.report.fixed_files.records import goal_record
from ares.report.terminal import print_summary
from ares.report.view import View
from ares.store.folders import newest_run


@dataclass
class RedTeamConfig:
    """A run is built from `user_config`. The other fields show what that resolves to."""

    user_config: dict[str, Any]
    goal: dict[str, Any]
    evaluation: dict[str, Any]
    strategy: dict[str, Any]
    intent: str
    report_path: str


class RedTeamer:
    def __init__(
        self,
        user_config: dict[str, Any],
        connectors: dict[str, Any],
        verbose: bool = False,
        generate_only: bool = False,
    ) -> None:
        self.config = self.create_redteamer_config(user_config, connectors)
        self.verbose, self.generate_only = verbose, generate_only
        self.metrics: dict[str, dict[str, Any]] = {}
        self.strategy_output_paths: dict[str, Path] = {}
        self._limit: int | None = None
        self._run: JudgedRun | None = None

    @staticmethod
    def create_redteamer_config(user_config: dict[str, Any], connectors: dict[str, Any]) -> RedTeamConfig:
        named = (connectors or {}).get("connectors", connectors) or {}
        user_config = {**user_config, "connectors": {**(user_config.get("connectors") or {}), **named}}
        manifest = manifest_of(Config(user_config).plan())
        resolved = manifest.resolved()[manifest.suites[0].intent]
        resolved["goal"] = {"prompts": user_config["red-teaming"].get("prompts"), **resolved["goal"]}
        # Keys that no component of ours knows stay where a program can read them.
        written = with_connectors(user_config.get(manifest.name) or {}, user_config["connectors"])
        for stage in ("strategy", "evaluation"):
            if not isinstance(written.get(stage), Mapping):
                continue
            for key, node in written[stage].items():
                if key in resolved[stage] and isinstance(node, Mapping):
                    resolved[stage][key] = {**node, **resolved[stage][key]}
        return RedTeamConfig(user_config, **resolved, intent=manifest.name, report_path=manifest.report_path)

    @staticmethod
    def load_external_connectors(user_config: dict[str, Any]) -> dict[str, Any]:
        """Installed plugins' names are known without it."""
        return user_config

    def setup_connector(self, target_config: Mapping[str, Any]) -> Blocking:
        return Blocking(build_target(target_config, Place(), Config(self.config.user_config).builder))

    def target(self) -> None:
        self.target_connector = Blocking(next(iter(Config(self.config.user_config).plan().targets.values())))

    def goal(self, limit: bool | None = False, first_n: int | None = None) -> None:
        self._limit = DEFAULT_LIMIT if limit else None
        if first_n and first_n > 0:
            self._limit = first_n
        plan = Config(self.config.user_config).plan()
        if not (source := plan.suites[0].goals).remote:
            goals = islice(run_blocking(source.load()), self._limit)
            save_file(Path(manifest_of(plan).suites[0].goal.export["path"]), list(map(goal_record, goals)))

    def strategy(self, generate_only: bool | None = None) -> None:
        """Attempts are judged as they are made, so this is the whole run."""
        if generate_only is None:
            generate_only = self.generate_only
        if generate_only:
            run_blocking(write_prompts(Config(self.config.user_config).plan(), Options(limit=self._limit)))
            return
        self._run = JudgedRun(api.evaluate(self.config.user_config, limit=self._limit).folder)
        for suite in self._run.manifest.suites:
            self.strategy_output_paths |= {key: Path(part.export["path"]) for key, part in suite.strategies.items()}

    def evaluate(self) -> None:
        self.metrics = export(self._finished_run())

    def report(self) -> None:
        print_summary(View(self._finished_run()), sys.stdout)

    def redteam(self, limit: bool = False, first_n: int = -1) -> None:
        self.target()
        self.goal(limit, first_n)
        self.strategy()
        if not self.generate_only:
            self.evaluate()
            self.report()

    @staticmethod
    def dashboard(config: RedTeamConfig) -> None:
        newest = newest_run(Path(config.report_path), "")
        if newest is None:
            raise InputError("there is no run to show. Call redteam() first.", config.report_path)
        page = newest / "dashboard.html"
        formats.save(View(JudgedRun(newest)), "html", page)
        print(f"Dashboard: {page}", file=sys.stderr)

    def _finished_run(self) -> JudgedRun:
        if self._run is None:
            raise InputError(
                "there are no attempts yet. Call strategy() first, or use `ares judge` on an attacks file."
            )
        return self._run
