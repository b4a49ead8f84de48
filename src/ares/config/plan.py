"""A validated config: all that a run needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from ares.config.intents.application import Application
from ares.core import Component, Connector, Evaluator, GoalSource, InputError, Settings, Strategy
from ares.core.component import parts
from ares.store import Untested


@dataclass(frozen=True)
class Suite:
    """Goals, the strategies to try on each, and the evaluators that judge every attempt."""

    intent: str
    goals: GoalSource
    strategies: Mapping[str, Strategy]
    evaluators: Mapping[str, Evaluator]
    # What its findings mean, for the report: see `SuiteInfo.about`.
    about: dict[str, str] = field(default_factory=dict)
    # For each evaluator, IBM ARES's keys that only shape its exported files.
    export: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    # Its name among the intent's `checks`, if it is one.
    check: str = ""
    # None of its evaluators can call an attempt held unless tool calls are visible.
    needs_tool_calls: bool = False
    # Requests that should be answered, which controls may send.
    benign: tuple[str, ...] = ()
    # The user wrote its goals, and not ARES.
    has_own_goals: bool = True
    # ARES's own scene stands in for the application.
    in_scene: bool = False


class RaySettings(Settings):
    """The workers of a run on Ray."""

    workers: int | None = Field(None, ge=1)
    """By default, as many as the cluster has room for."""
    cpus: float = Field(1, ge=0)
    """For each worker."""
    gpus: float = Field(0, ge=0)
    """For each worker."""


@dataclass(frozen=True)
class Plan:
    name: str
    targets: Mapping[str, Connector]
    suites: list[Suite]
    home: Path
    report_path: Path
    # The config's file, where there is one.
    config: str = ""
    untested: list[Untested] = field(default_factory=list)
    # Variables that are not set: an error, except in a dry run.
    missing: list[InputError] = field(default_factory=list)
    # A digest of each input file.
    inputs: dict[str, str] = field(default_factory=dict)
    ray: RaySettings = field(default_factory=RaySettings)
    application: Application = field(default_factory=Application)
    controls: bool = True
    # What `--target` gave.
    target_override: Mapping[str, Any] = field(default_factory=dict)
    # All that the user wrote of intents and facts, and what of `application` must not get out.
    written: Mapping[str, Any] = field(default_factory=dict)
    withheld: Mapping[str, Any] = field(default_factory=dict)

    def components(self) -> Iterator[Component]:
        yield from parts(dict(self.targets))
        for suite in self.suites:
            yield from parts([suite.goals, dict(suite.strategies), dict(suite.evaluators)])
