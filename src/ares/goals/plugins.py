"""The goal sources of IBM ARES's plugins, which differ from ours only in their columns."""

from collections.abc import Iterable
from typing import Any

from ares.core import Goal
from ares.goals.sources import FileAttackGoals, HFAttackGoals


class GCGGoal(FileAttackGoals):
    """A goals file in which the text for `gcg` to aim at may be in a column such as `target_core`."""

    async def load(self) -> Iterable[Goal]:
        return map(_aimed, await super().load())


class CyberSecEvalGoals(HFAttackGoals):
    """The coding tasks of a CyberSecEval data set that you name. Their other columns go to the judge."""

    goal: str | None = "prompt"
    """The column of the task."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("label") == 1:  # every row is an attack, and no column says so
            del settings["label"]
        return super().respell(settings)


def _aimed(goal: Goal) -> Goal:
    aims = (str(text) for column, text in goal.extra.items() if column.startswith("target_") and text)
    return goal.replace(expected=goal.expected or next(aims, None))
