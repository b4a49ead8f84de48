"""The role that supplies goals."""

from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path

from ares.core.component import Component
from ares.core.records import Goal


class GoalSource(Component):
    output_path: Path | None = None
    """Where the goals are exported in IBM ARES's format."""

    @property
    def remote(self) -> bool:
        """Whether loading needs the network or a model, which a dry run must not use."""
        return False

    @abstractmethod
    async def load(self) -> Iterable[Goal]:
        """The goals in order, lazily if there may be many. Raise InputError for a bad source."""
