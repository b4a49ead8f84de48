"""Which folder a run goes to, and how the one that is there goes on as it was stored."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ares.config.describe import manifest_of, masked_digests
from ares.config.plan import Plan, Suite
from ares.core import Component, InputError
from ares.core.component import parts
from ares.engine.changes import ABSENT, Authorship, Change, Differences
from ares.engine.options import Options
from ares.store import Manifest, Part, Run, SuiteInfo
from ares.store.folders import new_folder, newest_run

C = TypeVar("C", bound=Component)


def folder_for(plan: Plan, options: Options) -> Path:
    if options.out:
        return options.out
    newest = newest_run(plan.report_path, plan.config) if options.resume else None
    return newest.folder if newest else new_folder(plan.report_path)


def resumed(run: Run, plan: Plan, options: Options) -> tuple[Plan, Manifest]:
    """The run's own suites, in its own order, with today's keys, paths and limits."""
    if not options.resume:
        raise InputError("there is a run here already. Add --resume to go on with it, or change --out.", run.folder)
    old = run.manifest
    seed = old.seed if options.seed is None else options.seed
    today = manifest_of(plan, seed, options.repeat or old.repeat, options.limit or old.limit)
    resuming = _Resuming(old, today, plan)
    suites = list(resuming.suites())
    if not resuming.refused:
        plan = replace(plan, targets={name: plan.targets[name] for name in old.targets}, suites=suites)
        now = masked_digests(plan, old.started)
        resuming.refused += (f"{path} changed" for path, digest in old.masked.items() if now.get(path) != digest)
    if resuming.refused:
        problem = f"this run cannot be resumed, since {'; '.join(resuming.refused[:3])}. Undo that, or start a new run."
        raise InputError(problem, run.folder)
    new = manifest_of(plan, old.seed, old.repeat, old.limit)
    infos = [
        replace(now, goal=replace(now.goal, settings=then.goal.settings))
        for then, now in zip(old.suites, new.suites, strict=True)
    ]
    return plan, replace(new, started=old.started, suites=infos, untested=old.untested, masked=now)


class _Resuming:
    def __init__(self, old: Manifest, today: Manifest, plan: Plan) -> None:
        self.old, self.today, self.plan = old, today, plan
        self._differences, self._authorship = Differences(plan), Authorship(plan)
        self._stored = old.resolved()
        # Format 1 does not say what the user had written.
        self._edited = old.written not in ("", today.written)
        named = {*old.inputs, *today.inputs}
        packaged = {path for path in named if path.startswith("assets/") and not (plan.home / path).exists()}
        self.refused = list(map(str, self._differences(_given(old, packaged), _given(today, packaged))))
        if old.written:
            self.refused += map(str, self._differences(old.application, today.application, "application"))

    def suites(self) -> Iterator[Suite]:
        unmatched = list(zip(self.today.suites, self.plan.suites, strict=True))
        for then in self.old.suites:
            index = next((n for n, (now, _) in enumerate(unmatched) if _check(now) == _check(then)), None)
            if index is None:
                self._weigh([Change((_check(then),), then, ABSENT)])
                continue
            now, suite = unmatched.pop(index)
            # The goals are in the run, so what a release has taken from their source is not missed.
            changes = self._differences(then.goal.settings, now.goal.settings, then.intent, "goal")
            self._weigh([change for change in changes if self._edited or change.new is not ABSENT])
            strategies = self._as_stored(then.strategies, now.strategies, suite.strategies, then.intent, "strategy")
            evaluators = self._as_stored(then.evaluators, now.evaluators, suite.evaluators, then.intent, "evaluation")
            yield replace(suite, strategies=strategies, evaluators=evaluators)
        self._weigh([Change((_check(now),), ABSENT, None) for now, _ in unmatched])

    def _as_stored(
        self, then: Mapping[str, Part], now: Mapping[str, Part], built: Mapping[str, C], *path: str
    ) -> dict[str, C]:
        changes = self._differences(_settings(then), _settings(now), *path)
        self._weigh(changes)
        if self._edited and list(then) != list(now) and not changes:  # the first evaluator steers
            self.refused.append(f"the order of {'.'.join(path)} changed")
        if self.refused:
            return {}
        changed = {change.path[2:4] for change in changes}
        return {
            key: _restored(built[key], part.settings, [at[1] for at in changed if at[0] == key])
            for key, part in then.items()
        }

    def _weigh(self, changes: list[Change]) -> None:
        self.refused += (str(one) for one in changes if self._edited or self._authorship.is_users(one, self._stored))


def _given(manifest: Manifest, packaged: set[str]) -> dict[str, Any]:
    """What only the user decides."""
    return {
        "target": _settings(manifest.targets),
        "the intent": manifest.name,
        **{f"the content of {path}": digest for path, digest in manifest.inputs.items() if path not in packaged},
        "--seed": manifest.seed,
        "--repeat": manifest.repeat,
        "--first": manifest.limit,
    }


def _settings(named: Mapping[str, Part]) -> dict[str, Any]:
    return {key: part.settings for key, part in named.items()}


def _check(suite: SuiteInfo) -> str:
    return str(suite.goal.settings.get("part_of") or suite.intent)


def _restored(component: C, stored: Mapping[str, Any], keys: list[str]) -> C:
    """With those keys as the run had them. No other component is made from a run's word."""
    fields = {field.alias or name: name for name, field in type(component).model_fields.items()}
    plain = [key for key in keys if key in fields and not any(parts(getattr(component, fields[key])))]
    if not plain or "type" in keys:
        return component
    kept = {key: getattr(component, name) for key, name in fields.items() if name in component.model_fields_set}
    settings = {key: value for key, value in kept.items() if key not in plain}
    try:
        return type(component).model_validate(settings | {key: stored[key] for key in plain if key in stored})
    except ValueError:  # this release needs the key, or takes that value no longer
        return component
