"""The event loop only waits: what blocks, and work that grows with a reply's size, is done in a thread."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar, cast

T = TypeVar("T")
# In characters. Less is read sooner than it could be handed over.
LONG = 16_000
# One at a time, since each further busy thread would take a share of the interpreter from the loop.
_turn = threading.Lock()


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


async def off_the_loop(work: Callable[[], T]) -> T:
    """For work that keeps the interpreter busy. If nobody waits for it any more when its turn comes, it is left."""
    wanted = True

    def in_turn() -> Any:
        with _turn:
            return work() if wanted else None

    try:
        return cast("T", await in_thread(in_turn))
    finally:
        wanted = False


@cache
def background_loop() -> asyncio.AbstractEventLoop:
    """A loop for blocking callers. It outlives each call, so that connections and tokens do too."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="ares-connectors", daemon=True).start()
    return loop


def wait_for(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Block until another thread's loop has done it."""
    return asyncio.run_coroutine_threadsafe(work, loop or background_loop()).result()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from blocking code, also where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    started: Future[asyncio.Task[T]] = Future()

    async def announced() -> T:
        started.set_result(asyncio.create_task(work))
        return await started.result()

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, announced()).result()
        except KeyboardInterrupt:  # the notebook's stop button must stop the calls too
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
