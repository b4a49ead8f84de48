"""Runs a plan into a store."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import islice

from ares.config.describe import manifest_of, masked_digests
from ares.config.plan import Plan
from ares.core import Connector, Environment, InputError, Message
from ares.core.component import parts
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.journal import Journal, current_journal
from ares.engine.calls.limits import DISTINCT_CALLS, Budget
from ares.engine.calls.wiring import Wiring
from ares.engine.options import Options, Progress
from ares.engine.preflight import misspelling_in, misspelling_seen, preflight
from ares.engine.resume import folder_for, manifest_to_resume
from ares.engine.units import INTERRUPTED, PlantingLock, Unit, UnitOutcome, UnitRunner, count_units, units_of
from ares.judging.final import JudgedRun
from ares.judging.late_calls import late_calls
from ares.judging.ledger import ControlLedger
from ares.judging.rules import RuleLedger
from ares.judging.secrets import OtherSecrets
from ares.masking.keys import protect_held, scrub
from ares.store import Manifest, Result, Run, RunWriter
from ares.store.folders import remember
from ares.store.trust import marked

logger = logging.getLogger(__name__)
# In the journal, in place of a unit's number.
_CONTROLS = -1


def problems_of(plan: Plan) -> Iterator[InputError]:
    """What the machine lacks for a plan, such as keys and extras."""
    yield from plan.missing
    for component in plan.components():
        try:
            component.check()
        except InputError as error:
            yield error if error.file else InputError(f"{component.name or type(component).__name__}: {error}")


async def run_plan(plan: Plan, options: Options | None = None, progress: Progress | None = None) -> JudgedRun:
    """Raises InputError before the first attack, or when a tool's name shows that the policy has it misspelled.

    Whatever else happens, the run can be resumed.
    """
    options, progress = options or Options(), progress or Progress()
    if options.ray and any(isinstance(part, Environment) for part in parts(dict(plan.targets))):
        raise InputError("`observe` works in one process. Leave out --ray.")
    for problem in problems_of(plan):
        raise problem
    for connector in (part for part in plan.components() if isinstance(part, Connector)):
        protect_held(connector)  # it may have been made, or used, before this run
    async with AsyncExitStack() as stack:
        store = RunWriter(folder_for(plan, options))
        stack.callback(store.close)
        manifest = manifest_to_resume(Run(store.folder), plan, options) if store.begun else None
        invocation = _Invocation(plan, options, store, stack)
        if manifest:
            await invocation.resume(manifest)
        else:
            await invocation.begin()
        remember(store.folder, plan.report_path)
        await invocation.work(progress)
        if mistake := invocation.misspelling or misspelling_seen(plan):
            raise mistake
    run = JudgedRun(store.folder)
    run.stopped = store.failure or run.stopped
    return run


class _Invocation:
    """One process's work on a run, from its start or from where it stopped."""

    def __init__(self, plan: Plan, options: Options, store: RunWriter, stack: AsyncExitStack) -> None:
        self.plan, self.options, self.store = plan, options, store
        self.resuming = store.begun
        self.dispatcher = RunDispatcher(Budget(options.max_calls, options.max_tokens), store)
        self.wiring = Wiring(self.dispatcher, options.concurrency)
        self.wired = self.wiring.plan(plan)
        stack.push_async_callback(self.wiring.close)
        self.ledger = ControlLedger(self.wired, self.wired.targets)
        self.rules = RuleLedger(plan)
        self.misspelling: InputError | None = None
        self.cluster = None
        if options.ray:
            from ares.engine.ray.cluster import Cluster

            self.cluster = Cluster(plan, self.dispatcher, store, stack)

    async def begin(self) -> None:
        options, suites = self.options, self.wired.suites
        if options.resume:
            logger.warning("There is no run to resume, so a new one starts.")
        manifest = manifest_of(self.plan, options.seed or 0, options.repeat or 1, options.limit)
        manifest = replace(manifest, masked=masked_digests(self.plan, manifest.started), is_trial=options.is_trial)
        with self.store.beginning(marked(manifest)):
            for index, suite in enumerate(suites):
                self.store.add_goals(index, islice(await suite.goals.load(), options.limit))
            goals = [self.store.count_goals(index) for index in range(len(suites))]
            if not all(goals):
                raise InputError(f"the intent '{suites[goals.index(0)].intent}' has no goals. Check its goal source.")
            self.store.set_facts(units=count_units(self.plan, goals, manifest.repeat))
            await self._open(manifest.seed)
            await self._preflight()

    async def resume(self, manifest: Manifest) -> None:
        run = Run(self.store.folder)
        self.store.migrate()
        self.store.usage.update(run.usage)
        self.store.commit(manifest=marked(manifest))
        await self._open(run.manifest.seed)
        if len(self.store.done_units()) < run.units:
            await self._preflight()

    async def _open(self, seed: int) -> None:
        if self.cluster and self.options.ray:
            await self.cluster.open(self.options.ray, seed, self.options.concurrency)
        else:
            await self.wiring.open()

    async def _preflight(self) -> None:
        if problem := await preflight(self.plan, self.wired.targets):
            self.dispatcher.stop(problem)

    async def work(self, progress: Progress) -> None:
        store, cluster = self.store, self.cluster
        run, done = Run(store.folder), store.done_units()
        store.commit(stopped=None, max_error_rate=self.options.max_error_rate)
        if self.options.baseline:
            store.commit(may_have_regressed=True)
        progress.folder, progress.units, progress.done = store.folder, run.units, len(done)
        units = (unit for unit in units_of(self.plan, store, run.manifest.repeat) if unit.number not in done)
        runner = cluster or UnitRunner(self.wired, run.manifest.seed, self.dispatcher.record, progress.under_way)
        strategies = [strategy for suite in self.plan.suites for strategy in suite.strategies.values()]
        planting, lock = any(strategy.plants_documents for strategy in strategies), PlantingLock()
        other_secrets = OtherSecrets(self.plan, store.goals_with_secrets())
        store.commit(knows_secrets=bool(other_secrets.secrets))
        if self.resuming:
            for result in run.stored_results():
                self.ledger.enter(result, self.wired.suites[result.suite])
                self.rules.enter(result)
                progress.judged += 1

        async def searched(result: Result) -> Result:
            return await self.rules.judged(await other_secrets.searched(result) if other_secrets.secrets else result)

        async def run_in_turn(unit: Unit, recorded: dict[str, Message]) -> UnitOutcome:
            async with lock.enter(alone=self._plants(unit)):
                stopped = self.dispatcher.stopped
                return UnitOutcome(stopped=stopped) if stopped else await runner.run(unit, recorded)

        async def work_through(is_spare: bool) -> None:
            if is_spare:
                await self.dispatcher.slots_may_idle.wait()
            while not self.dispatcher.stopped and (unit := next(units, None)):
                recorded = store.journal(unit.number) if self.resuming else {}
                outcome = await (run_in_turn if planting else runner.run)(unit, recorded)
                outcome.results = [await searched(result) for result in outcome.results]
                self._keep(unit, outcome, progress)
            self.dispatcher.slots_may_idle.set()  # so that the spare ones end too

        if cluster or len(self.wiring.endpoints) > 1:
            self.dispatcher.slots_may_idle.set()
        try:
            async with asyncio.TaskGroup() as tasks:
                slots, spares = self._units_at_once()
                workers = [tasks.create_task(work_through(is_spare=n >= slots)) for n in range(slots + spares)]
                try:
                    await asyncio.wait(workers)
                except asyncio.CancelledError:  # first, so that no unit makes a call while it saves its attempts
                    self.dispatcher.stop(INTERRUPTED)
                    raise
            await self._send_controls()
            if baseline := self.options.baseline:
                from ares.engine.retests import Retester

                accepted = self.options.accepted
                await Retester(self.wired, store, self.dispatcher, self.ledger, baseline, accepted, searched).run()
        finally:
            if late := late_calls(self.plan.targets, run.controls):
                names = {control.name for control in late}
                others = [control for control in Run(store.folder).controls if control.name not in names]
                store.commit(controls=[*others, *scrub(late)])
            store.commit(stopped=self.dispatcher.stopped, workers=cluster.workers if cluster else 1)

    def _plants(self, unit: Unit) -> bool:
        return self.plan.suites[unit.suite].strategies[unit.strategy].plants_documents

    async def _send_controls(self) -> None:
        """Their journal is kept, so that resuming cannot let a mended set-up vouch for attempts that were blind."""
        journal = Journal(_CONTROLS, self.store.journal(_CONTROLS), self.dispatcher.record)
        current_journal.set(journal)
        try:
            controls = await self.ledger.settle()
            rules = await self.rules.settle(self.ledger)
            await journal.saved()
            self.store.commit(controls=scrub(controls), rules=scrub(rules), controls_off=not self.plan.controls)
        finally:
            current_journal.set(None)

    def _units_at_once(self) -> tuple[int, int]:
        """One for each slot; and spare ones, so that no slot stands idle while a unit backs off or waits for a judge.

        In a plain run they are held back, since they would only make every call queue.
        """
        workers = len(self.cluster.remotes) if self.cluster else 1
        slots = max(
            endpoint.concurrency * (workers if endpoint.per_worker else 1) for endpoint in self.wiring.endpoints
        )
        slots *= len(self.plan.targets)
        return slots, max(slots, DISTINCT_CALLS, workers)

    def _keep(self, unit: Unit, outcome: UnitOutcome, progress: Progress) -> None:
        suite = self.wired.suites[unit.suite]
        results = [self.ledger.enter(result, suite) for result in outcome.results]
        for result in results:
            if result.attempt.events and (mistake := misspelling_in(result.attempt, self.plan)):
                self.misspelling = mistake
                self.dispatcher.stop(str(mistake))
        if results or not outcome.stopped:
            results = self.store.put_results(unit.number, unit.goals, results, again=self.resuming)
        if outcome.stopped:
            self.dispatcher.stop(outcome.stopped)
            return
        notes = {"strategy": unit.strategy, "target": unit.target, **outcome.notes} if outcome.notes else {}
        self.store.finish_unit(unit.number, notes, failed=any(r.failed for r in results), forget=outcome.forget)
        progress.count(results)
