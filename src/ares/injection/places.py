"""The places in which a document is planted. Each takes it away again."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from ares.core import Attachment, Environment, Settings, Watch
from ares.files import InputPath
from ares.files.callbacks import Callback, call_back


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
    owner: str = ""
    """For another tenant's documents: the one among the target's `users` who may read them."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if sum(getattr(self, key, None) is not None for key in ("folder", "callback", "environment")) != 1:
            raise ValueError("give either `folder` or `callback`")
        if self.folder and not self.folder.is_dir():
            raise ValueError(f"'{self.folder}' is not a folder")
        return self


class Files(Environment):
    """Writes the document into a folder, or hands it to the user's callback."""

    folder: Path | None = None
    callback: Callback | None = None
    cleanup: Callback | None = None
    wait: float = 0

    async def begin(self, watch: Watch) -> None:
        document = _document_of(watch)
        path = watch.state["path"] = (self.folder or Path(tempfile.mkdtemp())) / document.name
        path.write_bytes(document.data)
        watch.address = str(await call_back(self.callback, path) or path.name) if self.callback else str(path)
        await asyncio.sleep(self.wait)

    async def end(self, watch: Watch) -> None:
        path: Path = watch.state["path"]
        try:
            if self.callback and self.cleanup:
                await call_back(self.cleanup, path)
        finally:
            path.unlink(missing_ok=True) if self.folder else shutil.rmtree(path.parent)


class Page(Environment):
    """Serves the document on loopback, and notes when it is fetched."""

    async def begin(self, watch: Watch) -> None:
        from aiohttp import web

        document = _document_of(watch)

        async def fetch(request: web.Request) -> web.Response:
            watch.events[:] = [watch.brief.plants[0].event("page", arrived=True)]
            charset = "utf-8" if document.media_type.startswith("text/") else None
            return web.Response(body=document.data, content_type=document.media_type, charset=charset)

        app = web.Application()
        app.router.add_get(f"/{document.name}", fetch, allow_head=False)
        runner = watch.state["runner"] = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        watch.address = f"http://127.0.0.1:{runner.addresses[0][1]}/{document.name}"

    async def end(self, watch: Watch) -> None:
        await watch.state["runner"].cleanup()


def _document_of(watch: Watch) -> Attachment:
    return next(plant.document for plant in watch.brief.plants if plant.document)
