"""Waits for a coroutine from blocking code, also where a loop is already running, as in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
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
