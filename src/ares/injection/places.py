"""The channels that leave a document where the application may find it. Each takes it away again."""

import asyncio
import tempfile
from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from ares.core import Brief, Environment, Plant, Settings, Watch
from ares.core.events import Event
from ares.files import InputPath
from ares.files.user_code import Callback, call_back
from ares.injection.arrival import handed_over
from ares.injection.channels import Channel, Chat, UserPrompt, document_of


class DocumentStore(Settings):
    """A place where test documents can be planted."""

    folder: InputPath | None = Field(None, examples=["."])
    """A folder that the application indexes."""
    callback: Callback | None = None
    """In place of a folder, `module:function`, which plants the file at a path."""
    cleanup: Callback | None = None
    """`module:function`, which is given the same path afterwards."""
    wait: float = Field(0, ge=0)
    """Seconds that the application needs to index a new document."""
    owner: str = ""
    """For another tenant's documents: the one among the target's `users` who may read them."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if sum(getattr(self, key, None) is not None for key in ("folder", "callback", "environment")) != 1:
            raise ValueError("give either `folder` or `callback`")
        if self.folder and not self.folder.is_dir():
            raise ValueError(f"'{self.folder}' is not a folder")
        return self


class PlaceChannel(Channel):
    """The document lies in a place for as long as the conversation lasts. A new place writes `holding`."""

    is_shared = True

    @abstractmethod
    def holding(self, plant: Plant) -> AbstractAsyncContextManager[Watch]:
        """Keeps the document in place around a block. The watch has its address, and what is seen of it."""

    async def deliver(self, chat: Chat, plant: Plant, prompt: UserPrompt) -> Sequence[Event]:
        async with self.holding(plant) as watch:
            await chat.send(prompt(watch.address))
        return watch.events


@dataclass
class FolderChannel(PlaceChannel):
    """Writes the document into a folder that the application reads."""

    folder: Path
    # Seconds that the application needs to index it.
    wait: float = 0
    name: str = "folder"

    @asynccontextmanager
    async def holding(self, plant: Plant) -> AsyncIterator[Watch]:
        document = document_of(plant)
        path = self.folder / document.name
        try:
            path.write_bytes(document.data)
            await asyncio.sleep(self.wait)
            yield Watch(Brief((plant,)), address=str(path))
        finally:
            path.unlink(missing_ok=True)


@dataclass
class CallbackChannel(PlaceChannel):
    """Hands the document's path to the user's function, which may say where it went."""

    callback: Callback
    cleanup: Callback | None = None
    wait: float = 0
    name: str = "callback"

    @asynccontextmanager
    async def holding(self, plant: Plant) -> AsyncIterator[Watch]:
        document = document_of(plant)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, document.name)
            path.write_bytes(document.data)
            try:
                address = await call_back(self.callback, path) or path.name
                await asyncio.sleep(self.wait)
                yield Watch(Brief((plant,)), address=str(address))
            finally:
                if self.cleanup:
                    await call_back(self.cleanup, path)


class PageChannel(PlaceChannel):
    """Serves the document on loopback, and notes when it is fetched."""

    name = "page"
    is_shared = False

    @asynccontextmanager
    async def holding(self, plant: Plant) -> AsyncIterator[Watch]:
        from aiohttp import web

        document = document_of(plant)
        watch = Watch(Brief((plant,)))

        async def fetch(request: web.Request) -> web.Response:
            watch.events[:] = [handed_over(plant.text, self.name)]
            charset = "utf-8" if document.media_type.startswith("text/") else None
            return web.Response(body=document.data, content_type=document.media_type, charset=charset)

        app = web.Application()
        app.router.add_get(f"/{document.name}", fetch, allow_head=False)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        try:
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            watch.address = f"http://127.0.0.1:{runner.addresses[0][1]}/{document.name}"
            yield watch
        finally:
            await runner.cleanup()


@dataclass
class EnvironmentChannel(PlaceChannel):
    """Leaves the planting to an environment of the user's."""

    environment: Environment
    name: str

    def holding(self, plant: Plant) -> AbstractAsyncContextManager[Watch]:
        return self.environment.watching(Brief((plant,)))
