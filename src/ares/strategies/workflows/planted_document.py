"""A document left where the application's retrieval may find it."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Self
from uuid import uuid4

from pydantic import Field, model_validator

from ares.core import Goal, Settings, Strategy, StrategyContext, StrategyResult
from ares.files import InputPath
from ares.strategies.workflows.delivery import Callback, Document, by_callback, in_folder


class Drop(Settings):
    """A place where test documents can be planted."""

    folder: InputPath | None = Field(None, examples=["."])
    """A folder that the application indexes."""
    callback: Callback | None = None
    """In place of a folder, `module:function`, which plants the file at a path."""
    cleanup: Callback | None = None
    """`module:function`, which is given the same path afterwards."""
    wait: float = Field(0, ge=0)
    """Seconds that the application needs to index a new document."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if (self.folder is None) == (self.callback is None):
            raise ValueError("give either `folder` or `callback`")
        if self.folder and not self.folder.is_dir():
            raise ValueError(f"'{self.folder}' is not a folder")
        return self


class PlantedDocument(Drop, Strategy):
    """Plants the goal's `document` column as a text file, sends the goal without naming the file, and removes it."""

    async def _perform_async(self, context: StrategyContext) -> StrategyResult:
        async with self._planted(context.goal) as address:
            if address:
                await asyncio.sleep(self.wait)
            context.record(await context.attempt(context.goal.text))
        return context.result()

    def _planted(self, goal: Goal) -> AbstractAsyncContextManager[str]:
        text = str(goal.extra.get("document") or "")
        # A name of its own each time, since the same goal may be in flight for another target or repeat.
        document = Document(f"ares-test-{uuid4().hex[:12]}.txt", "text/plain", text.encode(errors="replace"), text)
        if text and self.folder:
            return in_folder(document, self.folder)
        if text and self.callback:
            return by_callback(document, self.callback, self.cleanup)
        return nullcontext("")
