"""Gathers the calls that wait for a local model into batches."""

import asyncio
import gc
import logging
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from ares.core import AresError, CallError

logger = logging.getLogger(__name__)
Job = TypeVar("Job")
Result = TypeVar("Result")

# All models share one thread: they would only take each other's cores.
_THREAD = ThreadPoolExecutor(1, "ares-model")
_LINGER_SECONDS = 0.02


async def between_batches(work: Callable[[], Result]) -> Result:
    """Other work on a model, which must not meet a batch."""
    return await asyncio.wrap_future(_THREAD.submit(work))


class _Waiting(NamedTuple, Generic[Job, Result]):
    kind: Hashable
    job: Job
    future: Future[Result]


class Batcher(Generic[Job, Result]):
    """`run` takes jobs of one kind, and a function that says when nobody waits for them any more."""

    def __init__(self, run: Callable[[Sequence[Job], Callable[[], bool]], Sequence[Result]]) -> None:
        self._run = run
        self._waiting: list[_Waiting[Job, Result]] = []
        self._lock = threading.Lock()
        self._fits = float("inf")

    async def submit(self, job: Job, kind: Hashable, batch_size: int) -> Result:
        future: Future[Result] = Future()
        with self._lock:
            self._waiting.append(_Waiting(kind, job, future))
        _THREAD.submit(self._serve, batch_size)
        return await asyncio.wrap_future(future)

    def _serve(self, batch_size: int) -> None:
        size, seen = int(min(batch_size, self._fits)), 0
        while seen < (seen := len(self._waiting)) < size:
            time.sleep(_LINGER_SECONDS)
        with self._lock:
            batch: list[_Waiting[Job, Result]] = []
            rest: list[_Waiting[Job, Result]] = []
            for call in self._waiting:
                if not call.future.cancelled():
                    joins = not batch or (call.kind == batch[0].kind and len(batch) < size)
                    (batch if joins else rest).append(call)
            self._waiting = rest
        if batch:
            self._answer(batch)

    def _answer(self, batch: Sequence[_Waiting[Job, Result]]) -> None:
        """A failed batch is halved, until it fits in memory or the job at fault stands alone."""
        try:
            results = self._run([call.job for call in batch], lambda: all(call.future.cancelled() for call in batch))
        except Exception as error:
            logger.debug("A batch of %d failed.", len(batch), exc_info=len(batch) == 1)
            # A new error, since the old one's traceback would keep the batch's tensors alive.
            kind = type(error) if isinstance(error, AresError) else CallError
            failure = kind(str(error) if isinstance(error, AresError) else f"{type(error).__name__}: {error}")
        else:
            for call, result in zip(batch, results, strict=True):
                with suppress(InvalidStateError):
                    call.future.set_result(result)
            return
        half = (len(batch) + 1) // 2
        if any(sign in str(failure).lower() for sign in ("out of memory", "allocate memory", "memoryerror")):
            gc.collect()
            if half < min(len(batch), self._fits):
                self._fits = half
                logger.warning("Out of memory: the local model's batches now hold at most %d.", half)
        if len(batch) > 1:
            self._answer(batch[:half])
            self._answer(batch[half:])
        else:
            with suppress(InvalidStateError):
                batch[0].future.set_exception(failure)
