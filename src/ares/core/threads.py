"""The event loop only waits: work that grows with a reply's size is done here."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
# In characters. Less is read sooner than it could be handed over.
LONG = 16_000
# One at a time, since each further busy thread would take a share of the interpreter from the loop.
_turn = threading.Lock()


async def off_the_loop(work: Callable[[], T]) -> T:
    """In a daemon thread, for which Ctrl-C need not wait."""
    done: Future[T] = Future()

    def run() -> None:
        with _turn:
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(work())
                except Exception as error:
                    done.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(done)
