"""How IBM ARES's classes take their settings, and where they expect their files."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, field_validator
from pydantic.alias_generators import to_snake

from ares import core
from ares.config.aliases import documented_path
from ares.config.catalogue import ROLES
from ares.config.load import Config
from ares.config.reference import listed
from ares.masking.keyring import environment

# What IBM ARES's configs must hold beside `type`, with the values that a template shows.
NEEDED_PATHS: dict[type, dict[str, str]] = {
    core.GoalSource: {"output_path": "assets/attack_goals.json"},
    core.Strategy: {"input_path": "assets/attack_goals.json", "output_path": "assets/attacks.json"},
}


class BaseConfig(BaseModel):
    model_config = ConfigDict(
        extra="allow",
        populate_by_name=True,
        protected_namespaces=(),
        arbitrary_types_allowed=True,
        use_enum_values=True,
        validate_default=True,
        defer_build=True,
    )

    type: str = ""

    # IBM ARES's documentation calls the config a dictionary.
    def __getitem__(self, key: str) -> Any:
        return dict(self)[key]

    def get(self, key: str, default: Any = None) -> Any:
        return dict(self).get(key, default)

    @field_validator("*")
    @classmethod
    def _paths_are_under_home(cls, value: Any) -> Any:
        return under_home(value) if isinstance(value, Path) else value


class Configured:
    """Takes a dict or a pydantic model, and keeps it as `self.config`."""

    def __init__(self, config: Mapping[str, Any] | BaseModel) -> None:
        self.config: Any = config if isinstance(config, BaseModel) else self.config_model().model_validate(dict(config))

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return BaseConfig

    @staticmethod
    def template() -> dict[str, Any]:
        return {}


class Template:
    """`Class.template()` of a built-in class. A user's subclass does not inherit it, and so may have such a key."""

    def __get__(self, instance: object, owner: type) -> Callable[[], dict[str, Any]]:
        if not owner.__module__.startswith("ares."):
            raise AttributeError("template")
        return partial(_template, owner)


def _template(cls: type) -> dict[str, Any]:
    role, catalogue = role_of(cls), Config({}).builder.catalogue
    name = catalogue.name_for(ROLES[role], documented_path(cls))
    if name is None:
        return {"type": documented_path(cls), "name": to_snake(cls.__name__)}
    item = listed(role, catalogue, name)
    needed = {key.name: key.value for key in item.settings() if key.needed}
    return {"name": name, **NEEDED_PATHS.get(role, {}), **needed, **item.entry}


def role_of(cls: type) -> type[core.Component]:
    return next(role for role in ROLES if issubclass(cls, role))


def allowed_type(cls: Any) -> str | None:
    """Such a model usually allows just one spelling of its type."""
    field = cls.config_model().model_fields.get("type") if hasattr(cls, "config_model") else None
    return next((choice for choice in get_args(field and field.annotation) if isinstance(choice, str)), None)


def under_home(path: Path | str) -> Path:
    return Path(environment().get("ARES_HOME") or ".").expanduser().resolve() / path


def save_file(output_path: Path, contents: Any) -> None:
    path = Path(output_path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(contents, ensure_ascii=False, indent=4), encoding="utf-8", errors="backslashreplace")
