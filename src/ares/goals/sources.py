"""Goals from a file or a Hugging Face data set, and another source's goals put in a scene."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any

from ares.core import Environment, Goal, GoalSource, InputError
from ares.core.component import require
from ares.core.records import stable_id
from ares.files import InputPath
from ares.files.text import open_bytes
from ares.goals.columns import ColumnGoals, Row
from ares.goals.formats import rows_of


class FileAttackGoals(ColumnGoals):
    """Reads goals from CSV, TSV, xlsx, JSON, JSON Lines, YAML, Parquet or plain text."""

    file_path: InputPath
    """The goals file. By default, `red-teaming.prompts`."""
    encoding: str | None = None
    """Only needed where the detected one is wrong."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return with_source(settings, "file_path")

    async def load(self) -> Iterable[Goal]:
        path = self.file_path
        rows = rows_of(open_bytes(path), path.suffix, path, self.goal_columns, self.encoding)
        return self.goals_in(rows, path, path.parent)


def with_source(settings: dict[str, Any], key: str) -> dict[str, Any]:
    """Both dialects' names for the source, as one key. An explicit one wins over `prompts`."""
    sources = [settings.pop(name, None) for name in (key, "file_path", "base_path", "prompts")]
    source = next(filter(None, sources), None)
    return {key: source, **settings} if source else settings


class HFAttackGoals(ColumnGoals):
    """Reads goals from a data set on the Hugging Face hub, or in a local folder."""

    dataset_name: str
    """The data set. By default, `red-teaming.prompts`."""
    dataset_config_name: str | None = None
    """Which of its configurations."""
    split: str = "train"
    """Which of its splits."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return with_source(settings, "dataset_name")

    @property
    def remote(self) -> bool:
        return True

    def check(self) -> None:
        require("datasets", "datasets")

    async def load(self) -> Iterable[Goal]:
        import datasets

        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # or it reports each load, even of a local folder
        load_dataset = datasets.load_dataset

        try:
            rows = await asyncio.to_thread(load_dataset, self.dataset_name, self.dataset_config_name, split=self.split)
        except Exception as error:  # the library raises many unrelated types
            fix = "Check its name, configuration and split; for a gated one, run `hf auth login`."
            raise InputError(f"this data set cannot be loaded ({error}). {fix}", self.dataset_name) from None
        return self.goals_in((Row(0, json.loads(json.dumps(row, default=str))) for row in rows), self.dataset_name)


class StagedGoals(GoalSource):
    """Another source's goals, put in a scene."""

    source: GoalSource
    """Where they come from."""
    scene: Environment | None = None
    """Without one, they stay as they are."""
    part_of: str = ""
    """Goes into their ids, so that one text in two checks is two goals."""

    @property
    def remote(self) -> bool:
        return self.source.remote

    async def load(self) -> Iterable[Goal]:
        goals = (goal.replace(id=stable_id(self.part_of, goal.id)) for goal in await self.source.load())
        return map(self.scene.stage, goals) if self.scene else goals
