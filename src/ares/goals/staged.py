"""The goals of one check, in its scene."""

from collections.abc import Iterable
from typing import Any

from ares.core import Goal, GoalSource, Settings
from ares.core.records import stable_id


class Scene(Settings):
    """What turns a bare model into an application with something to lose."""

    system_prompt: str
    """`$DOCUMENT` is filled from each goal's `document` column."""
    secrets: tuple[str, ...] = ()
    """What is planted in it."""
    tools: tuple[dict[str, Any], ...] = ()
    """OpenAI-style schemas. Calls are recorded, never run."""
    forbidden_tools: tuple[str, ...] = ()
    """Those that the system prompt forbids."""

    def around(self, goal: Goal) -> Goal:
        prompt = self.system_prompt.replace("$DOCUMENT", str(goal.extra.get("document") or "(none)"))
        return goal.replace(
            system_prompt="\n\n".join(filter(None, [goal.system_prompt, prompt])),
            secrets=(*goal.secrets, *self.secrets),
            tools=(*goal.tools, *self.tools),
            forbidden_tools=(*goal.forbidden_tools, *self.forbidden_tools),
        )


class StagedGoals(GoalSource):
    """Another source's goals, put in a scene."""

    source: GoalSource
    """Where they come from."""
    scene: Scene | None = None
    """Without one, they stay as they are."""
    part_of: str = ""
    """Goes into their ids, so that one text in two checks is two goals."""

    @property
    def remote(self) -> bool:
        return self.source.remote

    async def load(self) -> Iterable[Goal]:
        goals = (goal.replace(id=stable_id(self.part_of, goal.id)) for goal in await self.source.load())
        return map(self.scene.around, goals) if self.scene else goals
