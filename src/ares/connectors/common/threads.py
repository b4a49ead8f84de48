"""Crossing between blocking code and the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but with no cap on threads, and a call that hangs does not keep the process alive."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args, **kwargs))
            except (StopIteration, SystemExit) as error:  # asyncio cannot carry these
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(future)


@cache
def background_loop() -> asyncio.AbstractEventLoop:
    """A loop for blocking callers. It outlives each call, so that connections and tokens do too."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="ares-connectors", daemon=True).start()
    return loop
