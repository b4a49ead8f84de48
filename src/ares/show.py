"""IBM ARES's import path. The command is `ares show`."""

from collections.abc import Mapping
from typing import Any

import yaml

__all__ = ["ColorCodes", "print_config"]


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
