"""A plan as plain data with its keys masked: what `-v` prints, the store keeps and resuming compares."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from ares.config.plan import Plan, Suite
from ares.core import Component
from ares.core.credentials import MASK, credentials_in, scrub
from ares.core.masking import merged, replaced
from ares.files.paths import short_path
from ares.store import Manifest, Part, SuiteInfo


def describe(value: object, home: Path, key: str = "") -> Any:
    """Of a component: its type and the keys that were set."""
    if isinstance(value, Component) and "type" in (adapted := vars(value).get("settings") or {}):
        return describe(adapted, home)  # a class written for IBM ARES
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        given = {
            field.alias or name: getattr(value, name)
            for name, field in fields.items()
            if name in value.model_fields_set
        }
        kind = {"type": describe(type(value), home)} if isinstance(value, Component) else {}
        return describe({**kind, **given, **(value.model_extra or {})}, home)
    if isinstance(value, Mapping):
        return {scrub(str(name)): describe(item, home, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, home, key) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, SecretStr):
        return _without_keys(value.get_secret_value(), "key")
    if isinstance(value, str):
        return _without_keys(value, key)
    if isinstance(value, Path):
        return short_path(value, home)
    if value is None or isinstance(value, int | float):
        return value
    named: Any = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}.{named.__qualname__}"


def _without_keys(text: str, key: str) -> str:
    return scrub(replaced(text, merged(credentials_in(key, text)), lambda _: MASK))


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
        seed=seed,
        repeat=repeat,
        limit=limit,
    )


def _suite_info(suite: Suite, plan: Plan) -> SuiteInfo:
    def part(component: Any, default_name: str, export: Mapping[str, Any], *traits: str) -> Part:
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
