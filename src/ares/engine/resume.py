"""Which folder a run goes to, and whether the one that is there may go on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ares.config.describe import manifest_of
from ares.config.plan import Plan
from ares.core import InputError
from ares.core.credentials import MASK
from ares.core.text import shorten
from ares.engine.options import Options
from ares.store import Manifest, Run
from ares.store.folders import new_folder, newest_run

# Changing these changes no result.
_OPERATIONAL = {
    *("concurrency", "requests_per_minute", "retries", "timeout", "max_reply_bytes", "output_path"),
    *("api_key_env_var", "proxy", "device", "batch_size"),
}


def folder_for(plan: Plan, options: Options) -> Path:
    if options.out:
        return options.out
    newest = newest_run(plan.report_path, plan.config) if options.resume else None
    return newest.folder if newest else new_folder(plan.report_path)


def resumed_manifest(run: Run, plan: Plan, options: Options) -> Manifest:
    """With today's paths and limits, since the project may have moved. Any other change is refused."""
    if not options.resume:
        raise InputError("there is a run here already. Add --resume to go on with it, or change --out.", run.folder)
    old = run.manifest
    seed = old.seed if options.seed is None else options.seed
    new = manifest_of(plan, seed, options.repeat or old.repeat, options.limit or old.limit)
    if changes := list(_changes(_essence(old), _essence(new), "")):
        problem = f"this run cannot be resumed, since {'; '.join(changes[:3])}. Undo that, or start a new run."
        raise InputError(problem, run.folder)
    return replace(new, started=old.started)


def _essence(manifest: Manifest) -> dict[str, Any]:
    return {
        **manifest.resolved(),
        # Units are numbered in this order, and the first evaluator steers.
        "the order": [[*manifest.targets, *suite.strategies, *suite.evaluators] for suite in manifest.suites],
        **{f"the content of {path}": digest for path, digest in manifest.inputs.items()},
        "--seed": manifest.seed,
        "--repeat": manifest.repeat,
        "--first": manifest.limit,
    }


def _changes(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            if key not in _OPERATIONAL:
                yield from _changes(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif old != new and MASK not in (old, new):
        if old is None or new is None:
            yield f"{path} was {'added' if old is None else 'removed'}"
        else:
            yield f"{path} changed from '{shorten(str(old), 60)}' to '{shorten(str(new), 60)}'"
