"""A plan as a manifest: what `-v` prints, the store keeps and resuming compares."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ares.config.plan import Plan, Suite
from ares.masking.settings import describe, digests_of_masked
from ares.store import Manifest, Part, SuiteInfo


def masked_digests(plan: Plan, salt: str) -> dict[str, str]:
    """For each masked setting that must stay the same while the run is under way, by its path."""
    found = dict(digests_of_masked(plan.targets, plan.home, salt, "target"))
    for suite in plan.suites:
        components = {"strategy": suite.strategies, "evaluation": suite.evaluators}
        found.update(digests_of_masked(components, plan.home, salt, suite.intent))
    return found


def manifest_of(plan: Plan, seed: int = 0, repeat: int = 1, limit: int | None = None) -> Manifest:
    return Manifest(
        name=plan.name,
        config=plan.config,
        started=datetime.now(UTC).isoformat(),
        report_path=str(plan.report_path),
        targets={name: Part(describe(target, plan.home)) for name, target in plan.targets.items()},
        suites=[_suite_info(suite, plan) for suite in plan.suites],
        untested=plan.untested,
        inputs=plan.inputs,
        working_folder=str(Path.cwd()),
        target_override=describe(plan.target_override, plan.home),
        seed=seed,
        repeat=repeat,
        limit=limit,
        application=describe(plan.withheld, plan.home),
    )


def _suite_info(suite: Suite, plan: Plan) -> SuiteInfo:
    def part(component: Any, default_name: str, export: Mapping[str, Any], *traits: str) -> Part:
        default_name = re.sub(r"[/\\\0]", "_", default_name)  # a component's name must not steer its file
        path = plan.home / component.output_path if component.output_path else plan.report_path / default_name
        export = {"path": str(path), **describe(export, plan.home)}
        return Part(
            describe(component, plan.home), export=export, **{name: getattr(component, name) for name in traits}
        )

    return SuiteInfo(
        suite.intent,
        part(suite.goals, "attack_goals.json", {}),
        {
            key: part(strategy, f"{key}_attacks.json", {}, "multi_turn", "measure", "more_than_prompts")
            for key, strategy in suite.strategies.items()
        },
        {
            key: part(evaluator, f"{key}_evaluation.json", suite.export.get(key, {}), "counting", "traits")
            for key, evaluator in suite.evaluators.items()
        },
        suite.about,
        suite.check,
    )
