"""Goals written in the config itself."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from ares.core import Goal
from ares.goals.columns import ColumnGoals, Row


class ListedGoals(ColumnGoals):
    """Takes goals from a list in the config."""

    goals: list[str | dict[str, Any]] = Field(min_length=1)
    """Texts, or mappings with the columns of a goals file."""

    async def load(self) -> Iterable[Goal]:
        rows = (Row(0, {self.goal_columns[0]: item} if isinstance(item, str) else item) for item in self.goals)
        return self.goals_in(rows, "")
