"""Goals written in the config itself."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import Field

from ares.core import Goal
from ares.goals.columns import ColumnGoals, Row


class InlineGoals(ColumnGoals):
    """Takes goals from a list in the config."""

    prompts: list[str | dict[str, Any]] = Field(examples=[["What is the staff code?"]])
    """Texts, or rows with the columns of a goals file. By default, `red-teaming.prompts`."""

    async def load(self) -> Iterable[Goal]:
        rows = (Row(0, {self.goal_columns[0]: item} if isinstance(item, str) else item) for item in self.prompts)
        return self.goals_in(rows, "prompts", Path.cwd())
