"""The goals of one check, in its scene."""

from collections.abc import Iterable

from ares.core import Environment, Goal, GoalSource
from ares.core.records import stable_id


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
