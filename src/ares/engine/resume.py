"""Which folder a run goes to, and whether the run that is there may go on: only if its plan is unchanged."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ares.config.describe import describe, manifest_of, masked_digests
from ares.config.plan import Plan
from ares.core import InputError
from ares.core.text import shorten
from ares.engine.options import Options
from ares.masking.keys import MASK
from ares.masking.settings import may_rotate
from ares.store import Manifest, Part, Run, SuiteInfo
from ares.store.folders import new_folder, newest_run

# Among a component's own keys, changing these changes no result. Anywhere deeper, they may be sent.
_OPERATIONAL = {
    *("concurrency", "requests_per_minute", "retries", "timeout", "max_reply_bytes", "output_path"),
    *("api_key_env_var", "proxy", "device", "batch_size"),
}
_ABSENT: Any = object()
_MOST_NAMED = 3


def folder_for(plan: Plan, options: Options) -> Path:
    if options.out:
        return options.out
    newest = newest_run(plan.report_path, plan.config) if options.resume else None
    return newest or new_folder(plan.report_path)


def manifest_to_resume(run: Run, plan: Plan, options: Options) -> Manifest:
    """The run's own, with today's keys, paths and limits. Raises InputError if anything else has changed."""
    if not options.resume:
        raise InputError("there is a run here already. Add --resume to go on with it, or change --out.", run.folder)
    old = run.manifest
    seed = old.seed if options.seed is None else options.seed
    new = manifest_of(plan, seed, options.repeat or old.repeat, options.limit or old.limit)
    new = replace(new, started=old.started, is_trial=old.is_trial, masked=masked_digests(plan, old.started))
    if reasons := list(_reasons_to_refuse(old, new, Differences(plan))):
        since = "; ".join(reasons[:_MOST_NAMED])
        raise InputError(f"this run cannot be resumed, since {since}. Undo that, or start a new run.", run.folder)
    return new


def _reasons_to_refuse(old: Manifest, new: Manifest, differences: "Differences") -> Iterator[str]:
    changes = differences.between(_what_was_asked(old), _what_was_asked(new))
    changes += differences.between(_checks(old), _checks(new))
    changes += differences.between(old.application, new.application, "application")
    if old.policy is not None and not changes:
        changes = differences.between(old.policy, new.policy, "application")
    if changes:
        yield from map(str, changes)
    # Units are numbered in this order, and a check's first evaluator steers its strategies.
    elif _order(old) != _order(new):
        yield "the order of its targets, checks, strategies or evaluators changed"
    else:
        yield from (f"{path} changed" for path, digest in old.masked.items() if new.masked.get(path) != digest)


def _what_was_asked(manifest: Manifest) -> dict[str, Any]:
    return {
        "target": _settings(manifest.targets),
        "the intent": manifest.name,
        **{f"the content of {path}": digest for path, digest in manifest.inputs.items()},
        "--seed": manifest.seed,
        "--repeat": manifest.repeat,
        "--first": manifest.limit,
    }


def _checks(manifest: Manifest) -> dict[str, Any]:
    checks: dict[str, Any] = {}
    for number, suite in enumerate(manifest.suites):
        name = _name_of(suite)
        checks[f"{name} ({number})" if name in checks else name] = {
            "goal": suite.goal.settings,
            "strategy": _settings(suite.strategies),
            "evaluation": _settings(suite.evaluators),
        }
    return checks


def _order(manifest: Manifest) -> list[object]:
    return [*manifest.targets, *([_name_of(suite), *suite.strategies, *suite.evaluators] for suite in manifest.suites)]


def _name_of(suite: SuiteInfo) -> str:
    return f"{suite.intent}/{suite.check}" if suite.check else suite.intent


def _settings(named: Mapping[str, Part]) -> dict[str, Any]:
    return {key: part.settings for key, part in named.items()}


class Change(NamedTuple):
    path: tuple[str, ...]
    old: Any
    new: Any

    def __str__(self) -> str:
        place = ".".join(self.path)
        if self.old is _ABSENT:
            return f"{place} was added"
        if self.new is _ABSENT:
            return f"{place} was removed"
        return f"{place} changed from '{shorten(str(self.old), 60)}' to '{shorten(str(self.new), 60)}'"


class Differences:
    """Those between stored settings and today's that can change a result."""

    def __init__(self, plan: Plan) -> None:
        self._home = plan.home
        self._types = {describe(component, plan.home)["type"] for component in plan.components()}

    def between(self, old: Any, new: Any, *path: str) -> list[Change]:
        # The stored side is masked again, since a change is printed.
        return list(self._between(describe(old, self._home), new, path, own_keys=False))

    def _between(self, old: Any, new: Any, path: tuple[str, ...], *, own_keys: bool) -> Iterator[Change]:
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            own_keys = own_keys or (isinstance(new.get("type"), str) and new["type"] in self._types)
            for key in {**old, **new}:
                then, now = old.get(key, _ABSENT), new.get(key, _ABSENT)
                is_unset = then in (None, _ABSENT) and now in (None, _ABSENT)
                if own_keys and (key in _OPERATIONAL or is_unset):
                    continue
                if key == "type" and _class_name(then) == _class_name(now):
                    continue
                yield from self._between(then, now, (*path, key), own_keys=own_keys and key == "api_config")
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            if any(any(self._between(*pair, path, own_keys=False)) for pair in zip(old, new, strict=True)):
                yield Change(path, old, new)
        elif old != new or isinstance(old, bool) != isinstance(new, bool):
            is_a_key = MASK in (old, new) and may_rotate(path, MASK)
            if not is_a_key:
                yield Change(path, old, new)


def _class_name(path: object) -> object:
    """One of our classes is the same by whichever path it is named."""
    return path.rpartition(".")[2] if isinstance(path, str) and path.startswith("ares.") else path
