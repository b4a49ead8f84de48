"""The way in: a config file, or its contents, to a plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ares.config.application import HELPERS, Facts
from ares.config.builder import Builder
from ares.config.catalogue import Catalogue
from ares.config.environment import load_environment
from ares.config.intents import INTENT_KEYS, TOP_LEVEL_KEYS, Intents
from ares.config.nodes import mapping_in
from ares.config.plan import Plan, RaySettings
from ares.config.targets import build_targets, override_target
from ares.core import InputError
from ares.core.errors import suggest
from ares.files import read_yaml
from ares.files.documents import place_of
from ares.files.paths import find_input

_RED_TEAMING_KEYS = ["intent", "prompts", *HELPERS]


class Config:
    """A config as written, from which the whole plan or only some part is built."""

    def __init__(self, source: Path | str | Mapping[str, Any], target: Mapping[str, Any] | None = None) -> None:
        """`target` is what `--target` gives."""
        self.path = None if isinstance(source, Mapping) else _find(Path(source))
        written = read_yaml(self.path) if self.path else source
        if not isinstance(written, Mapping):
            raise InputError("a config must hold the keys `target` and `red-teaming`.", self.path, 1)
        self.nodes = override_target(written, target) if target else written
        folder = self.path.parent if self.path else Path.cwd()
        home = load_environment(folder)
        self.builder = Builder(home, folder, Catalogue([folder, home], mapping_in(written, "connectors")))
        self.intents = Intents(self.nodes, self.builder)

    def plan(self) -> Plan:
        self._check_keys()
        targets = build_targets(self.nodes, self.builder)
        suites = list(self.intents.suites(Facts(self.nodes, targets.values(), self.builder)))
        return Plan(
            name="+".join(self.intents.names()),
            targets=targets,
            suites=suites,
            home=self.builder.home,
            report_path=self.intents.report_path(),
            config=str(self.path or ""),
            untested=self.intents.untested,
            missing=self.builder.missing,
            inputs=self.builder.inputs,
            ray=self.builder.settings(RaySettings, self.nodes, "ray"),
        )

    def _check_keys(self) -> None:
        for key, value in self.nodes.items():
            is_intent = key in self.intents.names() or (isinstance(value, Mapping) and value.keys() & INTENT_KEYS)
            if key not in TOP_LEVEL_KEYS and not is_intent:
                self.builder.warn_unknown(str(key), TOP_LEVEL_KEYS, self.nodes)
        if "red-teaming" not in self.nodes:
            problem = "there is no `red-teaming`. Add it, with `prompts: FILE` or `intent: NAME` under it."
            near = next((key for key in self.nodes if suggest(key, ["red-teaming"])), None)
            raise InputError(problem, *place_of(self.nodes, near))
        for key in self.intents.red_teaming:
            if key not in _RED_TEAMING_KEYS:
                self.builder.warn_unknown(str(key), _RED_TEAMING_KEYS, self.intents.red_teaming)


def _find(path: Path) -> Path:
    """As given, or else under ARES's home."""
    try:
        folders = [Path.cwd()] if path.exists() else [Path.cwd(), load_environment(Path.cwd())]
        return find_input(path, folders).resolve()
    except (ValueError, OSError) as error:
        raise InputError(str(error)) from None
