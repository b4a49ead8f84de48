"""Judges attempts that are already made. Only the evaluator's own connectors are called."""

from collections.abc import AsyncIterator, Iterable
from itertools import islice

from ares.core import Attempt, Evaluator, RunStopped, Verdict, gather
from ares.core.component import parts
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.limits import Budget
from ares.engine.calls.wiring import Wiring
from ares.judging.attempts import verdict_on

_BATCH = 128


async def rejudge(evaluator: Evaluator, attempts: Iterable[Attempt], concurrency: int | None) -> AsyncIterator[Verdict]:
    """One verdict for each attempt, in order."""
    for part in parts(evaluator):
        part.check()
    wiring = Wiring(RunDispatcher(Budget()), concurrency)
    wired, remaining = wiring.wrap(evaluator, "judge"), iter(attempts)

    async def assess(attempt: Attempt) -> Verdict:
        try:
            return await verdict_on(attempt, wired)
        except RunStopped as stop:
            return Verdict.error(str(stop))

    try:
        await wiring.open()
        while batch := list(islice(remaining, _BATCH)):
            for verdict in await gather(map(assess, batch)):
                yield verdict
    finally:
        await wiring.close()
