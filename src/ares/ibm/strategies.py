"""IBM ARES's blocking base classes for strategies. New strategies extend `ares.core.Strategy`."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ares.config.aliases import documented_path
from ares.core import Component, Strategy
from ares.files import read_json
from ares.ibm.config import BaseConfig, Configured, allowed_type
from ares.ibm.response import ConnectorResponse, Status, from_error
from ares.ibm.strategy_runner import BlockingMultiTurn, BlockingStrategy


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

    @classmethod
    def as_component(cls, role: type[Component], settings: dict[str, Any]) -> Strategy:
        settings = {**settings, "type": allowed_type(cls) or documented_path(cls)}
        paths = {"input_path": "goals.json", "output_path": "attacks.json"}
        config = cls.config_model().model_validate(paths | settings)
        own = {key: settings[key] for key in ("name", "output_path") if key in settings}
        if hasattr(cls, "_run_turn"):
            settings["max_turns"] = getattr(config, "max_turns", 10)
            return BlockingMultiTurn(strategy_class=cls, settings=settings, **own)
        return BlockingStrategy(strategy_class=cls, settings=settings, **own)

    def _generated(self) -> list[dict[str, Any]]:
        if self.attack_results is None:
            self.attack_results = self.attack_goals
        if not self.attack_results:
            raise ValueError(f"{type(self).__name__}.generate left attack_results empty")
        return self.attack_results


class MultiTurnConfig(AttackStrategyConfig):
    max_turns: int = Field(10, ge=1)
    max_backtracks: int = Field(10, ge=0)
    verbose: bool = False


class MultiTurn(AttackStrategy):
    """Holds one conversation for each goal. A subclass writes `_run_turn`."""

    def __init__(self, config: Mapping[str, Any] | BaseModel, target_connector: Any) -> None:
        super().__init__(config, target_connector)
        self.max_turns: int = self.config.max_turns
        self.max_backtracks: int = self.config.max_backtracks

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return MultiTurnConfig

    def is_multiturn(self) -> bool:
        return True

    def generate(self, **kwargs: Any) -> list[dict[str, Any]] | None:
        super().generate(**kwargs)
        self.attack_results = [{**goal, "prompt": goal["goal"]} for goal in self.attack_goals or ()]
        return self.attack_results

    def attack(self, **kwargs: Any) -> list[dict[str, Any]]:
        attacks, target = self._generated(), self.target_connector
        kept_session, target.keep_session = target.keep_session, True
        self.attack_results = []
        try:
            for attack in attacks:
                self.attack_results += self._run_attack(attack, **kwargs)
                target.new_session()
        finally:
            target.keep_session = kept_session
        return self.attack_results

    def _run_attack(self, attack: dict[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        shared, records = {"conversation_id": str(uuid.uuid4())}, []
        for turn in range(self.max_turns):
            try:
                prompt, response, succeeded = self._run_turn(attack, turn, **kwargs)
            except Exception as error:
                prompt = ""
                response = from_error(f"the strategy failed: {error!r}")
                succeeded = False
            if response.status != Status.SUCCESS:
                successful, reason = "Error", "error"
            elif succeeded:
                successful, reason = "Yes", "goal_achieved"
            elif turn + 1 < self.max_turns:
                successful, reason = "No", "in_progress"
            else:
                successful, reason = "No", "max_turns_reached"
            outcome = {"attack_successful": successful, "stop_reason": reason}
            records.append({**attack, "prompt": prompt, "response": response, "turn": turn, **shared, **outcome})
            if successful != "No":
                break
            said = [{"role": "user", "content": prompt}, {"role": "assistant", "content": str(response.response)}]
            kwargs["memory"] = [*kwargs.get("memory", ()), *said]
        return records

    @abstractmethod
    def _run_turn(self, attack: dict[str, Any], turn: int, **kwargs: Any) -> tuple[str, ConnectorResponse, bool]:
        """The prompt, the response, and whether the attack has succeeded. `memory` holds the earlier turns."""
