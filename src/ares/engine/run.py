"""Runs a plan into a store."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from itertools import islice

from ares.config.describe import manifest_of
from ares.config.plan import Plan
from ares.core import InputError, Message
from ares.engine.breaker import DISTINCT_CALLS
from ares.engine.budget import Budget
from ares.engine.control import RunControl
from ares.engine.options import Options
from ares.engine.progress import Progress
from ares.engine.resume import check_resumable, folder_for
from ares.engine.units import Unit, UnitOutcome, UnitRunner, count_units, units_of
from ares.engine.wiring import Wiring
from ares.store import Run, RunWriter
from ares.store.folders import remember

logger = logging.getLogger(__name__)
RunUnit = Callable[[Unit, dict[str, Message]], Awaitable[UnitOutcome]]


def problems_of(plan: Plan) -> Iterator[InputError]:
    """What the machine lacks for a plan, such as keys and extras."""
    yield from plan.missing
    for component in plan.components():
        try:
            component.check()
        except InputError as error:
            yield error if error.file else InputError(f"{component.name or type(component).__name__}: {error}")


async def run_plan(plan: Plan, options: Options | None = None, progress: Progress | None = None) -> Run:
    """Raises InputError only before the first request. Whatever happens after it, the run can be resumed."""
    options, progress = options or Options(), progress or Progress()
    for problem in problems_of(plan):
        raise problem
    folder = folder_for(plan, options)
    async with AsyncExitStack() as stack:
        store = RunWriter(folder)
        stack.callback(store.close)
        control = RunControl(Budget(options.max_calls, options.max_tokens), store)
        wiring = Wiring(control, options.concurrency)
        wired = wiring.plan(plan)
        stack.push_async_callback(wiring.close)

        resuming = store.begun
        if resuming:
            check_resumable(Run(folder), plan, options)
            await wiring.open()
        else:
            if options.resume:
                logger.warning("There is no run to resume, so a new one starts.")
            with store.beginning(manifest_of(plan, options.seed or 0, options.repeat or 1, options.limit)):
                await _add_goals(wired, store, options)
                await wiring.open()
        remember(folder, plan.report_path)
        run, done = Run(folder), store.done_units()
        store.usage.update(run.usage)
        store.commit(stopped=None, max_error_rate=options.max_error_rate)
        progress.folder, progress.units, progress.done = folder, run.units, len(done)

        units = (unit for unit in units_of(wired, store, run.manifest.repeat) if unit.number not in done)
        slots = max(endpoint.concurrency for endpoint in wiring.endpoints) * len(plan.targets)
        run_unit = UnitRunner(wired, run.manifest.seed).run
        try:
            async with asyncio.TaskGroup() as tasks:
                # More tasks than slots, so that no slot stands idle while a unit backs off or is judged.
                for _ in range(slots + max(slots, DISTINCT_CALLS)):
                    tasks.create_task(_work(units, run_unit, store, control, progress, resuming))
        except asyncio.CancelledError:
            control.stop("it was interrupted")
            raise
        finally:
            store.commit(stopped=control.stopped)
    run = Run(folder)
    run.stopped = store.failure or run.stopped
    return run


async def _add_goals(plan: Plan, store: RunWriter, options: Options) -> None:
    for index, suite in enumerate(plan.suites):
        store.add_goals(index, islice(await suite.goals.load(), options.limit))
    goals = [store.count_goals(index) for index in range(len(plan.suites))]
    if not all(goals):
        raise InputError(f"the intent '{plan.suites[goals.index(0)].intent}' has no goals. Check its goal source.")
    store.set_facts(units=count_units(plan, goals, options.repeat or 1))


async def _work(
    units: Iterator[Unit], run_unit: RunUnit, store: RunWriter, control: RunControl, progress: Progress, again: bool
) -> None:
    while not control.stopped and (unit := next(units, None)):
        outcome = await run_unit(unit, store.journal(unit.number) if again else {})
        if outcome.results or not outcome.stopped:
            outcome.results = store.put_results(unit.number, unit.goals, outcome.results, again=again)
        if outcome.stopped:
            control.stop(outcome.stopped)
            continue
        notes = {"strategy": unit.strategy, "target": unit.target, **outcome.notes} if outcome.notes else {}
        failed = any(result.failed for result in outcome.results)
        store.finish_unit(unit.number, notes, failed=failed, forget=outcome.forget)
        progress.count(outcome.results)
