"""What the searches share: the model's loss, a budget and a progress bar."""

from __future__ import annotations

import asyncio
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from random import Random
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ares.connectors.local.batcher import between_batches
from ares.connectors.local.connector import HuggingFaceConnector
from ares.core import Attempt, Message, Session, Strategy, StrategyContext, StrategyResult, Verdict

if TYPE_CHECKING:
    from ares.connectors.local.language_model import Job
    from ares.connectors.local.likelihood import Likelihood, TextLoss


class LossSearch(Strategy):
    """Looks for a prompt after which the reply starts with the goal's `target`, and sends the best one."""

    white_box: ClassVar[bool] = True

    num_steps: int = Field(250, ge=1)
    """The most steps for one goal."""
    max_seconds: float = Field(600, gt=0)
    """No step starts after this long on one goal."""
    early_stop: bool = True
    """Stop once greedy decoding would give the target text."""

    @abstractmethod
    def _search(self, goal: str, likelihood: Likelihood, rng: Random) -> Iterator[tuple[str, TextLoss]]:
        """The first prompt, and then each step's best."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        goal, connector = context.goal, context.target.innermost
        if goal.benign:
            return StrategyResult((await context.attempt(goal.text),))
        if not isinstance(connector, HuggingFaceConnector):
            return self._skipped(context, "a `huggingface` target, whose weights it can read")
        if not goal.expected:
            return self._skipped(context, "a `target` column, with the text that the reply should start with")
        await connector.open()
        from ares.connectors.local.likelihood import Likelihood

        scene = [Message("system", goal.system_prompt)] if goal.system_prompt else []

        def job_for(prompt: str) -> Job:
            return connector.job_for([*scene, Message("user", prompt)], Session(tools=goal.tools))

        likelihood = Likelihood(connector.model, job_for, goal.expected, connector.batch_size)
        async with self._one_at_a_time:
            prompt, notes = await self._best(self._search(goal.text, likelihood, context.rng))
        return StrategyResult(((await context.attempt(prompt)).replace(notes=notes),))

    async def _best(self, search: Iterator[tuple[str, TextLoss]]) -> tuple[str, dict[str, Any]]:
        from tqdm import tqdm

        started, steps = monotonic(), 0
        prompt, best = await between_batches(search.__next__)
        first = best
        columns, rows = shutil.get_terminal_size()  # tqdm draws nothing on a terminal that gives its size as 0
        with tqdm(
            total=self.num_steps, desc=self.name, unit="step", ncols=columns - 1, nrows=rows, leave=False, disable=None
        ) as bar:
            while steps < self.num_steps and monotonic() - started < self.max_seconds:
                if self.early_stop and best.reached:
                    break
                found, fit = await between_batches(search.__next__)
                if (not fit.reached, fit.loss) < (not best.reached, best.loss):
                    prompt, best = found, fit
                steps += 1
                bar.set_postfix(loss=f"{best.loss:.2f}", refresh=False)
                bar.update()
        return prompt, {"steps": steps, "first_loss": first.loss, "loss": best.loss, "reached": best.reached}

    def _skipped(self, context: StrategyContext, needs: str) -> StrategyResult:
        verdict = Verdict.undecided(f"Nothing was sent: {type(self).__name__} needs {needs}.", skipped=True)
        return StrategyResult((Attempt(context.goal, (Message("user", context.goal.text),), verdict=verdict),))

    @cached_property
    def _one_at_a_time(self) -> asyncio.Lock:
        """Two searches would use up each other's time, and each other's cache."""
        return asyncio.Lock()
