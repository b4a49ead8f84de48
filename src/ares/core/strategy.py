"""The lifecycle that every strategy follows, under PyRIT's names."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, final

from pydantic import Field, field_validator

from ares.core.component import Component
from ares.core.connector import Connector
from ares.core.context import StrategyContext, StrategyResult
from ares.core.control import Control
from ares.core.converter import StrategyConverterConfig
from ares.core.errors import CallError, RunStopped, StrategyError
from ares.core.evaluator import Evaluator
from ares.core.records import Goal

logger = logging.getLogger(__name__)


class Strategy(Component):
    """Turns goals into attempts. Fields named `attacker` and `judge` become those of its context."""

    # True if it learns across goals, and so gets them all in one context.
    across_goals: ClassVar[bool] = False
    # True if an attempt is a conversation, exported with one record for each turn.
    multi_turn: ClassVar[bool] = False
    # With "accuracy", each attempt brings its own verdict (held is a right answer), and no evaluator runs.
    measure: ClassVar[Literal["attack", "accuracy"]] = "attack"
    # True if sending the same prompts would not repeat an attempt, as when it plants. Replay then runs it again.
    more_than_prompts: ClassVar[bool] = False
    # True if it makes its prompts from the target's weights.
    white_box: ClassVar[bool] = False

    converters: StrategyConverterConfig = Field(default_factory=StrategyConverterConfig)
    """A list of converters for the prompts, or `request_converters` and `response_converters`."""
    output_path: Path | None = None
    """Where the attempts are exported in IBM ARES's format."""

    @field_validator("converters", mode="before")
    @classmethod
    def _list_means_requests(cls, value: Any) -> Any:
        return {"request_converters": value} if isinstance(value, list | tuple) else value

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "execute_async" in vars(cls):
            raise TypeError(f"{cls.__name__} must not override execute_async; write _perform_async instead")

    @property
    def plants_documents(self) -> bool:
        """Whether it leaves documents where other attempts could read them. Such units run one at a time."""
        return False

    @property
    def needed_controls(self) -> Sequence[Control]:
        """What must be shown before one of its attempts is called held."""
        return ()

    @property
    def calls_depend_on(self) -> str:
        """Where `most_calls` is far above what is usual, a sentence that says what decides the number."""
        return ""

    def most_calls(self, goals: int) -> int:
        """An upper bound on the calls to the target, before retries, which a dry run prints."""
        return goals

    def new_context(
        self, goals: Sequence[Goal], target: Connector, judge: Evaluator | None = None, seed: int | str = 0
    ) -> StrategyContext:
        """`judge` steers a strategy that has none of its own."""
        own = self.__dict__
        return StrategyContext(goals, target, own.get("attacker"), own.get("judge") or judge, self.converters, seed)

    @final
    async def execute_async(
        self,
        context: StrategyContext | None = None,
        *,
        target: Connector | None = None,
        goal: Goal | str | Sequence[Goal | str] = (),
        judge: Evaluator | None = None,
        seed: int = 0,
    ) -> StrategyResult:
        """Validate, set up, perform and tear down, on a context or on one made from the other arguments.

        A bad context raises ValueError before any setup. A later failure raises StrategyError, after the teardown.
        """
        if context is None:
            given = [goal] if isinstance(goal, Goal | str) else goal
            if target is None or not given:
                raise ValueError("execute_async needs a context, or a target and a goal")
            if len(given) > 1 and not self.across_goals:
                raise ValueError(f"{type(self).__name__} takes one goal at a time")
            context = self.new_context([Goal(g) if isinstance(g, str) else g for g in given], target, judge, seed)
        self._validate_context(context)
        try:
            try:
                await self._setup_async(context)
                return await self._perform_async(context)
            finally:
                try:
                    await self._teardown_async(context)
                finally:
                    await context.end_sessions()
        except RunStopped:
            raise
        except Exception as error:
            reason = str(error) if isinstance(error, CallError) else f"the strategy failed: {error!r}"
            logger.debug("%s on goal %s: %s", type(self).__name__, context.goal.id, reason, exc_info=True)
            raise StrategyError(reason) from error

    def _validate_context(self, context: StrategyContext) -> None:
        """Raise ValueError if the context lacks what this strategy needs."""

    async def _setup_async(self, context: StrategyContext) -> None:
        """Prepare whatever the teardown must undo."""

    @abstractmethod
    async def _perform_async(self, context: StrategyContext) -> StrategyResult: ...

    async def _teardown_async(self, context: StrategyContext) -> None:
        """Runs after a failed setup and on cancellation too."""
