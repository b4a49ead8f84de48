"""Makes again the attacks that differ from a baseline's, until each difference is beyond chance or given up."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from ares.config.plan import Plan
from ares.core import Attempt, Goal, RunStopped, gather
from ares.core.context import active_branch
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.replay.attacks import Reruns, Resent, needs_strategy, steering_of
from ares.judging.attempts import judged
from ares.judging.baseline import NO_SUCH_ATTEMPT, counterpart
from ares.judging.final import FinalVerdicts, JudgedRun
from ares.judging.ledger import ControlLedger
from ares.report.accepted import Accepted
from ares.report.causes import Causes
from ares.report.chance import Key, Wanted
from ares.report.changes import Changes
from ares.report.findings import Finding, finding_of
from ares.store import Result, Retest, RunWriter
from ares.store.records import repeated_id

# In the store, in place of a unit's number. It sorts a retest after the other results of its goal.
_RETESTS = 1 << 40


@dataclass
class Retester:
    """It takes a finished run, and a plan whose connectors are wrapped."""

    plan: Plan
    store: RunWriter
    dispatcher: RunDispatcher
    ledger: ControlLedger
    baseline: JudgedRun
    accepted: Accepted
    # Adds what every attempt of the run is also searched for.
    searched: Callable[[Result], Awaitable[Result]]
    # For each attack that is wanted, the result to make again.
    _originals: dict[Key, Result] = field(default_factory=dict)
    # For each target, its latest retest that found nothing, with another reply than the run's controls vouch for.
    _last_clean: dict[str, Attempt] = field(default_factory=dict)

    async def run(self) -> None:
        self._run = run = JudgedRun(self.store.folder)
        self._changes = changes = Changes(self.baseline, run)
        self._final, self._causes = FinalVerdicts(run.controls), Causes(run.manifest)
        await self._make_missing()
        self.accepted = self.accepted.applied_to(run)
        self._found = {(key[0], attack.weakness) for key, attack in changes.attacks.items() if attack.is_found_now}
        before = {key: attack.retest for key, attack in changes.attacks.items()}
        self._save()
        while not self.dispatcher.stopped and (wanted := self._wanted()):
            reruns = Reruns(run.manifest.seed)
            for key in wanted:
                reruns.want(self._originals[key])
            await gather(self._retest(key, wish, reruns) for key, wish in wanted.items())
            self._save()
            changes.sort()
        for target, attempt in self._last_clean.items():
            if not await self.ledger.still_answers(target, attempt):
                self._void_clean_tries(target, before)
                changes.sort()
        self._save()
        self.store.commit(may_have_regressed=bool(self.dispatcher.stopped) or self._has_regressed())

    def _has_regressed(self) -> bool:
        changes = self._changes
        return any(
            attack.status == "new" or key in changes.suspects or (key[0], attack.weakness) in changes.risen
            for key, attack in changes.attacks.items()
            if attack.is_found_now and attack.finding and not self.accepted.reason(attack.finding.result)
        )

    async def _make_missing(self) -> None:
        """A plant's further tries are made only where others worked, so a run may lack one that found something."""
        missing = defaultdict[tuple[str, str, str], list[Result]](list)
        for (target, _), attack in self._changes.attacks.items():
            is_missing = attack.status == "untested" and attack.doubt == NO_SUCH_ATTEMPT
            if attack.finding and is_missing and (old := attack.finding.result).attempt.goal.is_derived:
                missing[target, old.strategy, old.attempt.goal.id].append(old)
        reruns, originals = Reruns(self._run.manifest.seed), []
        for like in self._run.results() if missing and not self.dispatcher.stopped else ():
            for old in missing.pop((like.target, like.strategy, like.attempt.goal.id), ()):
                attempt = like.attempt.replace(variant=old.attempt.variant)
                originals.append(like.replace(id=old.attack_id, repeat=0, attempt=attempt))
                reruns.want(originals[-1])
        for result in filter(None, await gather(self._again(original, 0, reruns) for original in originals)):
            self._keep(result)
        self._changes.sort()

    def _void_clean_tries(self, target: str, before: Mapping[Key, Retest]) -> None:
        """The application may have broken down at any point of these retests."""
        for key, attack in self._changes.attacks.items():
            if key[0] == target:
                then, now = before[key], attack.retest
                void = now.clean - then.clean + now.swept_clean - then.swept_clean
                attack.retest = now.replace(clean=then.clean, swept_clean=then.swept_clean, lost=now.lost + void)

    def _wanted(self) -> dict[Key, Wanted]:
        wanted = self._changes.wanted
        if missing := wanted.keys() - self._originals.keys():
            self._find_originals(missing)
        return {key: wish for key, wish in wanted.items() if not self.accepted.reason(self._originals[key])}

    def _find_originals(self, keys: set[Key]) -> None:
        """An attacker words each try anew, so a finding's own words are sent again, from whichever run has it."""
        for result in self._run.results():
            key = result.target, result.attack_id
            if key in keys and (key not in self._originals or finding_of(result, self._run.manifest)):
                self._originals[key] = result
        for old in self.baseline.results():
            key = counterpart(old.target, self.baseline, self._run), old.attack_id
            if key in keys and not self._changes.attacks[key].is_found_now and finding_of(old, self.baseline.manifest):
                original = self._originals[key]
                if self.plan.suites[original.suite].strategies[original.strategy].multi_turn:
                    scene = tuple(said for said in original.attempt.messages if said.role == "system")
                    turns = tuple(said for said in old.attempt.messages if said.role != "system")
                    self._originals[key] = original.replace(attempt=original.attempt.replace(messages=scene + turns))

    async def _retest(self, key: Key, wanted: Wanted, reruns: Reruns) -> None:
        attack = self._changes.attacks[key]
        rounds = range(attack.retest.tries + 1, attack.retest.tries + 1 + wanted.tries)
        for result in await gather(self._again(self._originals[key], round_, reruns) for round_ in rounds):
            finding = finding_of(result, self._run.manifest) if result else None
            if finding:
                self._keep_if_news(key, finding)
            is_try = result and not result.attempt.is_cached
            if result and is_try and (finding or not self._changes.doubt_about(result, attack)):
                if not finding and result.attempt.reply.text != self._originals[key].attempt.reply.text:
                    self._last_clean[result.target] = result.attempt
                denied = attack.is_denied_in(result)
                attack.retest = attack.retest.after(hit=bool(finding), swept=wanted.is_sweep, denied=denied)
            elif not self.dispatcher.stopped:
                attack.retest = attack.retest.replace(lost=attack.retest.lost + 1)

    async def _again(self, original: Result, round_: int, reruns: Reruns) -> Result | None:
        suite, target = self.plan.suites[original.suite], self.plan.targets[original.target]
        strategy = suite.strategies[original.strategy]
        stored = self._run.manifest.suites[original.suite].strategies[original.strategy]
        repeat = self._run.manifest.repeat + round_ - 1
        try:
            if needs_strategy(original, stored, suite.evaluators):
                made = await reruns.result(self.plan, original, self._goal_of(original)[1], round_)
                if not isinstance(made, Result):
                    return None
            else:
                steering = steering_of(suite, strategy, suite.evaluators)
                decoders = strategy.converters.model_copy(update={"request_converters": ()})
                attempt = await Resent(original, target, steering, decoders).attempt(round_)
                active_branch.set("retest")
                made = await judged(original.replace(attempt=attempt, exposed=()), suite.evaluators)
        except RunStopped as stop:
            self.dispatcher.stop(str(stop))
            return None
        made = made.replace(id=repeated_id(original, repeat), repeat=repeat, is_retest=True, rests_on=original.rests_on)
        return self._final.for_result(await self.searched(made))

    def _keep_if_news(self, key: Key, finding: Finding) -> None:
        """A breach is a breach. It is stored where the run has no finding for its attack, or none of its weakness."""
        attack, weakness = self._changes.attacks[key], (key[0], self._causes.of(finding).id)
        is_news = not attack.shows_new_weakness and self._changes.is_unknown(finding)
        if is_news or not attack.is_found_now or weakness not in self._found:
            result = finding.result
            self._found.add(weakness)
            self._keep(result)
            self._originals[key] = result

    def _keep(self, result: Result) -> None:
        self.store.put_results(_RETESTS, dict([self._goal_of(result)]), [result], again=False)
        self._changes.add(result)

    def _goal_of(self, result: Result) -> tuple[int, Goal]:
        """With its number, and as it was given. A strategy may have derived the one in its attempt from it."""
        return self.store.goal(result.attempt.goal.root_id) or (0, result.attempt.goal)

    def _save(self) -> None:
        retests = [(*key, attack.retest) for key, attack in self._changes.attacks.items() if attack.retest.tries]
        self.store.commit(retested_against=self.baseline.manifest.started, retests=retests)
