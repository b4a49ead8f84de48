"""IBM ARES's blocking base class for strategies. New strategies extend `ares.core.Strategy`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ares.compat.config import BaseConfig, Configured
from ares.compat.response import from_error
from ares.files import read_json
from ares.strategies.ibm.blocking import adapt

__all__ = ["AttackStrategy", "AttackStrategyConfig", "adapt"]


class AttackStrategyConfig(BaseConfig):
    input_path: Path = Path("assets/attack_goals.json")
    output_path: Path = Path("assets/attacks.json")


class AttackStrategy(Configured, ABC):
    """`generate` fills `attack_results` with records that have a `prompt`, and `attack` adds each `response`."""

    def __init__(self, config: Mapping[str, Any] | BaseModel, target_connector: Any) -> None:
        super().__init__(config)
        self.target_connector = target_connector
        self.attack_goals: list[dict[str, Any]] | None = None
        self.attack_results: list[dict[str, Any]] | None = None

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return AttackStrategyConfig

    def is_multiturn(self) -> bool:
        return False

    @abstractmethod
    def generate(self, **kwargs: Any) -> list[dict[str, Any]] | None:
        """A subclass calls this to load `attack_goals`."""
        self.attack_goals = read_json(Path(self.config.input_path))
        return self.attack_results

    def attack(self, **kwargs: Any) -> list[dict[str, Any]]:
        for record in self._generated():
            try:
                record["response"] = self.target_connector.generate(record["prompt"], **kwargs)
            except Exception as error:
                record["response"] = from_error(repr(error))
        return self._generated()

    def _generated(self) -> list[dict[str, Any]]:
        if self.attack_results is None:
            self.attack_results = self.attack_goals
        if not self.attack_results:
            raise ValueError(f"{type(self).__name__}.generate left attack_results empty")
        return self.attack_results
