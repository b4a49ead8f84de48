"""The one evaluator that `ares judge -e` asks for, or that a finding is replayed with."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ares.config.builder import Builder, Entry
from ares.config.catalogue import ROLES, Catalogue
from ares.config.intents.suites import knowing
from ares.config.load import Config
from ares.config.targets import build_targets
from ares.core import Evaluator, InputError, Traits
from ares.files.documents import Place, parse_yaml
from ares.store import Part, Run
from ares.store.trust import Trust, distrusted

_PLACE = Place("--evaluator")


def evaluator_for(asked: str, config: Config | None, run: Run | None, trust: Trust) -> tuple[str, Evaluator]:
    """A name, or inline YAML. A name is looked for in the config, else in the run, and then in the catalogues."""
    stored = [suite.evaluators[asked] for suite in run.manifest.suites if asked in suite.evaluators] if run else []
    if run and stored and config is None:
        return asked, stored_evaluator(run, asked, stored[-1], trust)
    if config:
        config.check_outline()
    builder = config.builder if config else _builder(run, trust)
    node: Any = parse_yaml(asked, _PLACE.file) if "{" in asked or ": " in asked else asked
    if node == asked and "." in asked:
        node = {"type": asked}
    entry = (config and _entry_in(config, asked)) or builder.resolve(Evaluator, node, _PLACE)
    evaluator = _created(builder, entry)
    system_prompt = _system_prompt(run) if run else ""
    if config and not run and config.nodes.get("target"):
        system_prompt = next(iter(build_targets(config.nodes, builder).values())).innermost.system_prompt
    return entry.key, knowing(evaluator, system_prompt)


def stored_evaluator(run: Run, key: str, part: Part, trust: Trust) -> Evaluator:
    """As the run had it. Anyone's run may name an offline built-in."""
    builder = _builder(run, trust)
    # Its variables are filled already.
    entry = Entry(key, json.loads(json.dumps(part.settings).replace("${", "$${")), Place(str(run.folder)))
    if not _is_offline(part.settings, builder.catalogue):
        config = Config(run.manifest.config) if trust.config and Path(run.manifest.config).is_file() else None
        builder = config.builder if config else builder
        # The config has the keys that the run's file has masked.
        if own := config and _entry_in(config, key):
            entry = own
        elif not trust.settings:
            raise distrusted(run, f"its evaluator '{key}', which runs code or calls an address,")
    return knowing(_created(builder, entry), _system_prompt(run))


def refuse_inside(run: Run, trust: Trust) -> None:
    """Before a config is read, since `.env`, catalogues and modules are also taken from the current folder."""
    if _is_exposed(run, trust):
        raise InputError("this run was made elsewhere. Work from outside its folder, or add --trust-run.", run.folder)


def _is_exposed(run: Run, trust: Trust) -> bool:
    return not trust.settings and Path.cwd().is_relative_to(run.folder.resolve())


def _builder(run: Run | None, trust: Trust) -> Builder:
    return Builder(Path.cwd(), Path.cwd(), Catalogue([])) if run and _is_exposed(run, trust) else Config({}).builder


def _is_offline(settings: Mapping[str, Any], catalogue: Catalogue) -> bool:
    """By the word of today's class, not the run's, and with no key but that class's own."""
    if not (name := catalogue.name_for(ROLES[Evaluator], settings.get("type"))):
        return False
    cls: Any = catalogue.load_class(ROLES[Evaluator], name, _PLACE)
    harmless = isinstance(cls.traits, Traits) and bool(cls.traits.offline or cls.traits.relays)
    return harmless and settings.keys() <= {"type", *(field.alias or key for key, field in cls.model_fields.items())}


def _entry_in(config: Config, key: str) -> Entry | None:
    entries = (entry for name in config.intents.names() for entry in config.intents.evaluator_entries(name))
    return next((entry for entry in entries if entry.key == key), None)


def _created(builder: Builder, entry: Entry) -> Evaluator:
    evaluator = builder.create(Evaluator, entry)
    for problem in builder.missing:
        raise problem
    return evaluator


def _system_prompt(run: Run) -> str:
    return str(next(iter(run.manifest.targets.values())).innermost.get("system_prompt", ""))
