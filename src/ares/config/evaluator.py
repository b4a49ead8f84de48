"""The one evaluator that `ares judge -e` asks for."""

from pathlib import Path
from typing import Any

from ares.config.catalogue import ROLES
from ares.config.intents.suites import knowing
from ares.config.load import Config
from ares.config.targets import build_targets
from ares.core import Evaluator
from ares.files.documents import Place, parse_yaml
from ares.store import Manifest


def evaluator_for(asked: str, config_path: Path | None, manifest: Manifest | None) -> tuple[str, Evaluator]:
    """A name, or inline YAML. A name is looked for in the config, else in the run, and then in the catalogues."""
    config = Config(config_path or {})
    builder, place = config.builder, Place("--evaluator")
    node: Any = parse_yaml(asked, place.file) if "{" in asked or ": " in asked else asked
    if node == asked and "." in asked:
        node = {"type": asked}
    own = [entry for name in config.intents.names() for entry in config.intents.evaluator_entries(name)]
    if config_path is None and manifest:
        for settings in (suite.evaluators[asked].settings for suite in manifest.suites if asked in suite.evaluators):
            # A run's file may be someone else's: it must not make us import code or call an endpoint.
            if builder.catalogue.name_for(ROLES[Evaluator], settings["type"]) and str(settings).count("'type'") == 1:
                node, own = settings, []
    entry = next((entry for entry in own if entry.key == asked), None) or builder.resolve(Evaluator, node, place)
    evaluator = builder.create(Evaluator, entry)
    for problem in builder.missing:
        raise problem

    system_prompt = ""
    if manifest:
        system_prompt = next(iter(manifest.targets.values())).innermost.get("system_prompt", "")
    elif config.nodes.get("target"):
        connector = next(iter(build_targets(config.nodes, builder).values()))
        system_prompt = connector.innermost.system_prompt
    return entry.key, knowing(evaluator, system_prompt)
