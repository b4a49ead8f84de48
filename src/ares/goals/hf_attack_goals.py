"""Goals from a Hugging Face data set."""

import asyncio
import json
from collections.abc import Iterable
from typing import Any

from ares.compat.classes import ibm_class
from ares.core import Goal, InputError
from ares.core.component import require
from ares.goals.columns import ColumnGoals, Row
from ares.goals.file_attack_goals import with_source


@ibm_class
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
