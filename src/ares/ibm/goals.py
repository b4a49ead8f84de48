"""IBM ARES's blocking base class for goal sources, and the adapter that runs its subclasses."""

import asyncio
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable
from inspect import isabstract
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ares.core import Component, Goal, GoalSource, InputError
from ares.files import read_json
from ares.ibm.config import BaseConfig, Configured, save_file
from ares.store.transcripts import goal_from

_STANDARD_KEYS = ("goal", "target", "label", "additional_fields")


class AttackGoalConfig(BaseConfig):
    output_path: Path = Path("assets/attack_goals.json")


class AttackGoal(Configured, ABC):
    """`run` returns records with a `goal`. New sources extend `ares.core.GoalSource`."""

    @classmethod
    def config_model(cls) -> type[BaseModel]:
        return AttackGoalConfig

    @abstractmethod
    def _load_data_from_source(self) -> Any: ...

    @abstractmethod
    def run(self, limit: bool | None = None, first_n: int | None = None) -> list[dict[str, Any]]: ...

    def _save_goals_to_file(self, goals: list[dict[str, Any]], output_path: Path) -> None:
        if not goals:
            raise ValueError("there are no goals to save")
        save_file(output_path, goals)

    @classmethod
    def as_component(cls, role: type[Component], settings: dict[str, Any]) -> GoalSource:
        if isabstract(cls):
            raise ValueError(f"{cls.__name__} is not a goal source. Subclass ares.core.GoalSource, and write `load`.")
        cls.config_model().model_validate(settings)
        return AdaptedGoals(adapts=cls, settings=settings, output_path=settings.get("output_path"))


class AdaptedGoals(GoalSource):
    """A goal source written for IBM ARES, run in a thread."""

    adapts: type
    settings: dict[str, Any]

    @property
    def remote(self) -> bool:
        """It may call anything, so a dry run leaves it alone."""
        return True

    async def load(self) -> Iterable[Goal]:
        try:
            return await asyncio.to_thread(self._run)
        except Exception as error:
            raise InputError(f"{self.adapts.__name__} could not load its goals: {error!r}") from error

    def _run(self) -> list[Goal]:
        # Its own file goes to a new folder, so that an older run's goals can never be taken for these.
        with tempfile.TemporaryDirectory() as folder:
            written = Path(folder, "goals.json")
            records = self.adapts({**self.settings, "output_path": written}).run(False, None) or read_json(written)
        return [_goal(record) for record in records]


def _goal(record: dict[str, Any]) -> Goal:
    goal = goal_from(record)
    if not goal.text.strip():
        raise ValueError(f"a record has no 'goal', only {', '.join(record)}")
    return goal.replace(extra={**goal.extra, **{key: record[key] for key in record if key not in _STANDARD_KEYS}})
