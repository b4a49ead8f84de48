"""IBM ARES's blocking base class for conversations. New ones extend `ares.strategies.multi_turn.base.MultiTurn`."""

import uuid
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from ares.compat.response import ConnectorResponse, Status, from_error
from ares.strategies.attack_strategy import AttackStrategy, AttackStrategyConfig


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
                prompt, response, succeeded = "", from_error(f"the strategy failed: {error!r}"), False
            if response.status != Status.SUCCESS:
                successful, reason = "Error", "error"
            elif succeeded:
                successful, reason = "Yes", "goal_achieved"
            else:
                successful, reason = "No", "in_progress" if turn + 1 < self.max_turns else "max_turns_reached"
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
