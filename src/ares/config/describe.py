"""A plan as a manifest: what `-v` prints, the store keeps and resuming compares."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from ares.config.aliases import documented_path
from ares.config.plan import Plan, Suite
from ares.core import Component
from ares.files.paths import short_path
from ares.masking.keys import MASK, named_items, protect_within
from ares.masking.settings import digests_of_masked, without_keys
from ares.store import Manifest, Part, SuiteInfo


def describe(value: object, home: Path, key: str = "", shown: Callable[[str, str], str] = without_keys) -> Any:
    """Of a component: its type and the keys that were set."""
    if isinstance(value, Component) and "type" in (adapted := vars(value).get("settings") or {}):
        return describe(adapted, home, "", shown)  # a class written for IBM ARES
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = {
            field.alias or name: getattr(value, name)
            for name, field in fields.items()
            if name in value.model_fields_set
        }
        kind = {"type": documented_path(type(value))} if isinstance(value, Component) else {}
        return describe({**kind, **given, **(value.model_extra or {})}, home, "", shown)
    if isinstance(value, Mapping) and key == "env" and shown is without_keys:
        protect_within(value, key)  # a key can be under any name, so no value is kept
        return dict.fromkeys(map(str, value), MASK)
    if isinstance(value, Mapping):
        return {shown(str(name), ""): describe(item, home, str(name), shown) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, home, name, shown) for name, item in named_items(key, value)]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, SecretStr):
        return shown(value.get_secret_value(), "key")
    if isinstance(value, str):
        return shown(value, key)
    if isinstance(value, Path):
        return short_path(value, home)
    if value is None or isinstance(value, int | float):
        return value
    named: Any = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}.{named.__qualname__}"


def masked_digests(plan: Plan, salt: str) -> dict[str, str]:
    """For each masked setting that must stay the same while the run is under way, by its path."""

    def unmasked(components: object) -> Any:
        return describe(components, plan.home, shown=lambda text, _: text)

    found = dict(digests_of_masked(unmasked(plan.targets), salt, "target"))
    for suite in plan.suites:
        components = {"strategy": suite.strategies, "evaluation": suite.evaluators}
        found.update(digests_of_masked(unmasked(components), salt, suite.intent))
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
        policy=describe(plan.application.policy.model_dump(exclude_defaults=True), plan.home),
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
