"""The ways in which a document reaches the target. Each undoes itself when its block ends."""

import asyncio
import inspect
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ImportString, ValidationInfo

from ares.core import CallError, RunStopped
from ares.files.paths import resolve_input


def _importable(value: Any, info: ValidationInfo) -> Any:
    """The user's module may lie where their other files do, which the `ares` command does not import from."""
    if isinstance(value, str):
        module = value.replace(":", ".").partition(".")[0]
        for name in (f"{module}.py", module):
            with suppress(ValueError):
                if (folder := str(resolve_input(Path(name), info).parent)) not in sys.path:
                    sys.path.append(folder)
    return value


# As a field's type: a function, or `module:function`.
Callback = Annotated[ImportString[Callable[..., Any]], BeforeValidator(_importable)]


@dataclass
class Document:
    name: str
    media_type: str
    data: bytes
    text: str
    # Something other than the reply shows that the target got it.
    received: bool = False


@asynccontextmanager
async def in_folder(document: Document, folder: Path) -> AsyncIterator[str]:
    path = folder / document.name
    try:
        path.write_bytes(document.data)
        yield str(path)
    finally:
        path.unlink(missing_ok=True)


@asynccontextmanager
async def on_page(document: Document) -> AsyncIterator[str]:
    from aiohttp import web

    async def fetch(request: web.Request) -> web.Response:
        document.received = True
        charset = "utf-8" if document.media_type.startswith("text/") else None
        return web.Response(body=document.data, content_type=document.media_type, charset=charset)

    app = web.Application()
    app.router.add_get(f"/{document.name}", fetch, allow_head=False)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/{document.name}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def by_callback(
    document: Document, plant: Callable[..., Any], remove: Callable[..., Any] | None
) -> AsyncIterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        async with in_folder(document, Path(folder)) as path:
            try:
                yield str(await _call(plant, Path(path)) or document.name)
            finally:
                if remove:
                    await _call(remove, Path(path))


async def _call(function: Callable[..., Any], path: Path) -> Any:
    try:
        result = await asyncio.to_thread(function, path)
        return await result if inspect.isawaitable(result) else result
    except RunStopped:
        raise
    except Exception as error:
        raise CallError(f"the callback {getattr(function, '__name__', function)} failed: {error!r}") from error
