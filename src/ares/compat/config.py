"""How IBM ARES's base classes take their settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, field_validator

from ares.compat.files import under_home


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


def allowed_type(cls: Any) -> str | None:
    """Such a model usually allows just one spelling of its type."""
    field = cls.config_model().model_fields.get("type") if hasattr(cls, "config_model") else None
    return next((choice for choice in get_args(field and field.annotation) if isinstance(choice, str)), None)


def path_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
