"""A plan as plain data with its keys masked: what `-v` prints, the store keeps and resuming compares."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from ares.config.plan import Plan, Suite
from ares.core import Component
from ares.core.records import stable_id
from ares.core.sealing import stretched
from ares.detect.spans import merged, replaced
from ares.files.paths import short_path
from ares.masking.keyring import own_keyring
from ares.masking.keys import MASK, credentials_in, is_credential, scrub
from ares.store import Manifest, Part, SuiteInfo

# The keys that hold what is sent, in which a value is more than a credential whatever it is called.
_BODY = re.compile(r"(request|message)_template|parameters|body|arguments")


def _without_keys(text: str, key: str) -> str:
    return scrub(replaced(text, merged(credentials_in(key, text)), lambda _: MASK))


def describe(value: object, home: Path, key: str = "", shown: Callable[[str, str], str] = _without_keys) -> Any:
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
        kind = {"type": type(value)} if isinstance(value, Component) else {}
        return describe({**kind, **given, **(value.model_extra or {})}, home, "", shown)
    if isinstance(value, Mapping):
        return {shown(str(name), ""): describe(item, home, str(name), shown) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, home, key, shown) for item in value]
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


def may_rotate(path: Sequence[str], masked: str) -> bool:
    """Whether a masked setting only lets the caller in, and so may change while a run is under way."""
    is_key = is_credential(path[-1], masked) or bool(re.fullmatch(r"\w+://\S+", masked.replace(MASK, "")))
    return is_key and not any(map(_BODY.fullmatch, path))


def masked_digests(plan: Plan, salt: str) -> dict[str, str]:
    """For each other masked setting, by its path. They are too short to single out a guess."""

    def digests(value: Any, *path: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, Mapping | list):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from digests(item, *path, scrub(str(key)))
        elif isinstance(value, str):
            name = next(step for step in reversed(path) if not step.isdecimal())
            if (masked := _without_keys(value, name)) != value and not may_rotate(path, masked):
                yield ".".join(path), stretched(value, salt).hex()[:6]

    found = dict(digests(describe(plan.targets, plan.home, shown=lambda text, _: text), "target"))
    for suite in plan.suites:
        components = {"strategy": suite.strategies, "evaluation": suite.evaluators}
        found.update(digests(describe(components, plan.home, shown=lambda text, _: text), suite.intent))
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
        written=_digest_of_written(plan),
    )


def _digest_of_written(plan: Plan) -> str:
    with own_keyring():  # as written, a key may be only a variable's name, which nothing should mask
        return stable_id(json.dumps(describe(plan.written, plan.home)))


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
