"""How IBM ARES's base classes take their settings."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict


class BaseConfig(BaseModel):
    model_config = ConfigDict(extra="allow", populate_by_name=True, protected_namespaces=(), defer_build=True)

    type: str = ""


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
