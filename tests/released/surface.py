"""Lists what is public in the `ares` that is imported. A release freezes its list with:

python -m tests.released.surface > tests/released/RELEASE.json
"""

import asyncio
import csv
import inspect
import json
import shutil
import tempfile
from argparse import ArgumentParser
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from ares.cli import COMMANDS
from ares.config.catalogue import ROLES, built_in
from ares.config.intents.application import Application
from ares.config.load import Config
from ares.core.component import import_object
from ares.files import ASSETS
from tests.support.cli import ares

PROJECT = Path(__file__).parents[1] / "store/runs/first"
EXPORTING = ("ares", "ares.core", "ares.testing")
# IBM ARES's import paths. All that they define is public.
IBM_MODULES = (
    *("ares.redteam", "ares.builder", "ares.utils", "ares.config_models", "ares.exception"),
    *("ares.connectors", "ares.connectors.connector", "ares.strategies", "ares.strategies.attack_strategy"),
    *("ares.strategies.multi_turn_strategy", "ares.evals", "ares.evals.attack_eval"),
    *("ares.goals", "ares.goals.attack_goal"),
)
OTHERS = ("ares.files.InputPath", "ares.strategies.multi_turn.base.MultiTurn")


def public_paths():
    yield from OTHERS
    for name in EXPORTING:
        yield from (f"{name}.{export}" for export in import_module(name).__all__)
    for name in IBM_MODULES:
        module = import_module(name)
        if hasattr(module, "__getattr__"):
            lazy = inspect.getclosurevars(module.__getattr__).nonlocals["modules"]
            yield from (f"{name}.{export}" for export in lazy)
        defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == name]
        exports = getattr(module, "__all__", defined)
        yield from (f"{name}.{key}" for key in exports if not key.startswith(("_", "adapt", "Adapted")))


def parameters(function):
    """As in a `def`, with a bare `=` for a default."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*,"}
    return [marks.get(p.kind.name, "") + p.name + "=" * (p.default is not p.empty) for p in found]


def keys(model, above=()):
    """Those inside groups of keys too. A needed one ends in `!`."""
    for name, field in model.model_fields.items():
        key = field.alias or name
        yield key + "!" * field.is_required()
        for inner in (field.annotation, *get_args(field.annotation)):
            is_group = inspect.isclass(inner) and issubclass(inner, BaseModel) and "name" not in inner.model_fields
            if is_group and inner not in above:
                yield from (f"{key}.{below.rstrip('!')}" for below in keys(inner, (*above, inner)))


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("ares")]
    return sorted({name for base in ours for name in vars(base) if not name.startswith(("_", "model_"))})


def python_names(paths):
    for path in paths:
        found = import_object(path)
        if inspect.isclass(found):
            yield f"members {path}", members(found)
            for name in members(found):
                if inspect.isroutine(method := getattr(found, name, None)) and not inspect.isdatadescriptor(method):
                    yield f"call {path}.{name}", parameters(method) if callable(method) else []
        if inspect.isclass(found) and issubclass(found, BaseModel):
            yield f"keys {path}", list(keys(found))
        else:  # for a record, these are its fields in order
            yield f"call {path}", parameters(found) if inspect.isclass(found) or inspect.isfunction(found) else []


def catalogue():
    for plural in {role.plural: None for role in ROLES.values()}:
        yield f"names {plural}", list(built_in(plural))
    yield "names assets", sorted(path.name for path in ASSETS.iterdir() if path.is_file())
    yield "names intents", sorted(path.stem for path in (ASSETS / "intents").iterdir())
    yield "keys application", list(keys(Application))


def class_paths():
    return sorted({entry["type"] for role in ROLES.values() for entry in built_in(role.plural).values()})


def flags():
    for command in COMMANDS:
        parser = ArgumentParser()
        import_module(f"ares.cli.{command.replace('-', '_')}").add_arguments(parser)
        listed = [flag for action in parser._actions for flag in action.option_strings or [action.dest]]
        choices = [f"{action.dest}={choice}" for action in parser._actions for choice in action.choices or ()]
        yield f"flags {command}", listed + choices


def fields(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in (path + key, *fields(item, f"{path}{key}."))}
    return {found for item in value for found in fields(item, path)} if isinstance(value, list) else set()


def outputs(folder):
    shutil.copytree(PROJECT, folder, dirs_exist_ok=True)
    for command in (
        "evaluate finished.yaml --dry-run --json",
        "evaluate finished.yaml --out run --json --fail-above 0",
        "evaluate tools.yaml --out tools --json",
        "show-report run --format jsonl",
        "show-report tools --format jsonl",
        "show-report run --format sarif",
        "compare run run --json",
        "compare run tools --json",
        "replay run --times 1 --shrink --json",
        "judge run -e secret",
    ):
        out = ares(folder, *command.split()).out
        printed = json.loads(out) if "sarif" in command else [json.loads(line) for line in out.splitlines()]
        yield f"fields {command}", sorted(fields(printed))
    table = ares(folder, "show-report", "run", "--format", "csv").out.lstrip("\ufeff")
    yield "columns csv", next(csv.reader(table.splitlines()))
    for path in sorted([*folder.glob("results/*.json"), *folder.glob("assets/*.json")]):
        yield f"fields {path.relative_to(folder).as_posix()}", sorted(fields(json.loads(path.read_bytes())))
    for config in ("top10_model.yaml", "top10_application.yaml"):
        for name in ("uploads", "tenant"):
            (folder / name).mkdir(exist_ok=True)
        with chdir(folder):
            suites = Config(config).plan().suites
        yield f"goals {config}", [goal.id[:6] for suite in suites for goal in asyncio.run(suite.goals.load())]


def surface(folder, paths, classes):
    by_class = {f"keys {path}": list(keys(import_object(path))) for path in classes}
    return {**dict(python_names(paths)), **by_class, **dict(catalogue()), **dict(flags()), **dict(outputs(folder))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        paths, classes = list(public_paths()), class_paths()
        listed = {"paths": paths, "classes": classes, **surface(Path(scratch), paths, classes)}
    print(
        "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(' '.join(items))}" for key, items in listed.items()) + "\n}"
    )
