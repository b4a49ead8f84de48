"""What a finding is replayed with. Components come from configs, since a run's file has its keys masked."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ares.config.describe import describe
from ares.config.evaluator import refuse_inside, stored_evaluator
from ares.config.load import Config
from ares.config.plan import Suite
from ares.core import Connector, Evaluator, InputError, Strategy
from ares.core.component import parts
from ares.engine.resume import Differences
from ares.store import Result, Run
from ares.store.trust import distrusted, trust_in

logger = logging.getLogger(__name__)


def config_of(run: Run, given: Path | None, *, vouched: bool) -> Path:
    """The given config, or else the run's own, if that may be loaded."""
    named, trust = run.manifest.config, trust_in(run, vouched)
    if not given and not Path(named).is_file():
        problem = f"its config {named} is gone" if named else "it has no config file"
        raise InputError(f"{problem}. Name today's with --config.", run.folder)
    if not given and not trust.config:
        raise distrusted(run, f"the config that it names, {named},")
    refuse_inside(run, trust)
    return given or Path(named)


class ReplayPlan:
    """The given config's target. Its evaluators and strategies too where it has them, and else the run's own."""

    def __init__(
        self, run: Run, config: Path | None = None, target: Mapping[str, Any] | None = None, *, vouched: bool = False
    ) -> None:
        self.manifest, self._given = run.manifest, config
        self._run, self._trust = run, trust_in(run, vouched)
        self._today = today = Config(config_of(run, config, vouched=vouched), target)
        self.plan = today.plan() if "red-teaming" in today.nodes else today.plan_of_targets()
        for unset in self.plan.missing:
            raise unset
        if not config and not target:
            self._note_changes()

    def _note_changes(self) -> None:
        """The run may have had --target, in which case the config names another endpoint than the one attacked."""
        for name, then in self.manifest.targets.items():
            now = describe(self.target(name), self.plan.home) if self._has_target(name) else then.settings
            if keys := sorted({change.path[-1] for change in Differences(self.plan).between(then.settings, now, name)}):
                logger.warning("The config's target differs from the run's in: %s.", ", ".join(keys))

    def _has_target(self, name: str) -> bool:
        """A config's only target stands in for the run's, unless it is itself another of the run's."""
        stands_in = len(self.plan.targets) == 1 and not self.plan.targets.keys() <= self.manifest.targets.keys()
        return name in self.plan.targets or stands_in

    def target(self, name: str) -> Connector:
        if not self._has_target(name):
            raise InputError(
                f"there is no target '{name}' here. Add it, or name another with --only-target.", self.plan.config
            )
        return self.plan.targets.get(name) or next(iter(self.plan.targets.values()))

    def evaluator(self, result: Result, key: str) -> Evaluator:
        if suite := self._suite(result, lambda suite: key in suite.evaluators):
            return suite.evaluators[key]
        return stored_evaluator(self._run, key, self.manifest.suites[result.suite].evaluators[key], self._trust)

    def settings(self) -> list[Any]:
        """Today's, which may hold secrets that the run does not."""
        return [self._today.withheld(), describe(list(self.plan.components()), self.plan.home)]

    def suite_with_strategy(self, result: Result) -> Suite | None:
        return self._suite(result, lambda suite: result.strategy in suite.strategies)

    def strategy(self, result: Result) -> Strategy | None:
        suite = self.suite_with_strategy(result)
        return suite.strategies[result.strategy] if suite else None

    def _suite(self, result: Result, fits: Callable[[Suite], bool]) -> Suite | None:
        """Of several that fit, the one most like the finding's own."""
        then = self.manifest.suites[result.suite]

        def likeness(numbered: tuple[int, Suite]) -> tuple[bool, ...]:
            number, suite = numbered
            same = suite.intent == then.intent, suite.about == then.about, result.strategy in suite.strategies
            return *same, list(suite.evaluators) == list(then.evaluators), number == result.suite

        for own in (False, True):
            fitting = [
                (n, suite) for n, suite in enumerate(self._own_suites if own else self.plan.suites) if fits(suite)
            ]
            if fitting:
                return max(fitting, key=likeness)[1]
        return None

    @cached_property
    def _own_suites(self) -> list[Suite]:
        if not self._given or not self._trust.config or not Path(self.manifest.config).is_file():
            return []
        plan = Config(self.manifest.config).plan()
        helpers = parts([[dict(suite.strategies), dict(suite.evaluators)] for suite in plan.suites])
        if plan.missing and any(isinstance(part, Connector) for part in helpers):  # the old target's key is not needed
            raise plan.missing[0]
        return plan.suites
