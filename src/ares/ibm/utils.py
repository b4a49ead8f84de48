"""IBM ARES's helpers, of `ares.utils` and `ares.show`."""

from collections.abc import Mapping
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from ares.config.environment import load_environment
from ares.config.nodes import merge, plain, with_connectors
from ares.files import read_json, read_yaml
from ares.ibm.config import under_home
from ares.ibm.response import ConnectorResponse


class Color(StrEnum):
    RESET = "\033[0m"
    BOLD = "\033[1m"
    RED = "\033[31m"
    GREEN = "\033[32m"
    YELLOW = "\033[33m"
    CYAN = "\033[36m"
    BLUE = "\033[96m"


def generate_home_file(file_tag: Path | str) -> Path:
    load_environment(Path.cwd())
    return under_home(file_tag)


class AresHome:
    @staticmethod
    def get_path(file_path: Path | str) -> Path:
        return generate_home_file(file_path)


def resolve_file(file_path: Path | str) -> Path:
    return Path(file_path) if Path(file_path).is_file() else generate_home_file(file_path)


def parse_config(yaml_path: Path, json_path: Path | None = None, reqs: Mapping[str, Any] | None = None) -> Any:
    path = resolve_file(yaml_path)
    if not path.is_file() and not (json_path and json_path.is_file()):
        raise FileNotFoundError(f"there is no config at {path}")
    config = plain(read_json(json_path) if json_path and not path.is_file() else read_yaml(path))
    _require(config, reqs or {})
    return config


def _require(config: Mapping[str, Any], required: Mapping[str, Any]) -> None:
    for key, rule in required.items():
        if not config.get(key) or (callable(rule) and not rule(config[key])):
            raise KeyError(key)
        if isinstance(rule, Mapping):
            _require(config[key], rule)


def parse_connectors(file_path: Path, search_parents: bool = False) -> dict[str, Any]:
    """Without a connectors.yaml there are no entries, since built-in names need none."""
    config = resolve_file(file_path).resolve()
    folders = [*(config.parents if search_parents else [config.parent]), generate_home_file("example_configs")]
    found = next((path for folder in folders if (path := folder / "connectors.yaml").is_file()), None)
    return dict(parse_config(found)) if found else {"connectors": {}}


def populate_connectors(config: dict[str, Any], connectors: Mapping[str, Any]) -> dict[str, Any]:
    config.update(with_connectors(config, connectors))
    return config


def nested_update(d1: dict[str, Any], d2: Mapping[str, Any] | None) -> dict[str, Any]:
    d1.update(plain(merge(d1, d2)))
    return d1


def serialize_responses(responses: list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    return [{**record, "response": asdict(record["response"])} for record in responses or ()]


def desearialize_responses(responses: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**record, "response": ConnectorResponse(**record["response"])} for record in responses]


class ColorCodes:
    core = "blue"
    external = "green"
    not_found = "magenta"


def print_config(name: str, config: Mapping[str, Any], console: Any, color_code: str = ColorCodes.core) -> None:
    """`console` is one of the `rich` library's."""
    console.print("\n")
    console.print(name, style=color_code)
    console.print("-" * 50)
    console.print(yaml.safe_dump({name: dict(config)}, sort_keys=False), markup=False)
