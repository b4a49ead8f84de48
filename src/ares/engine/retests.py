"""Makes again the attacks that differ from a baseline's, until each difference is beyond chance or given up."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ares.config.plan import Plan
from ares.core import Goal, RunStopped, gather
from ares.core.context import active_branch
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.replay.attacks import Reruns, Resent, needs_strategy, steering_of
from ares.judging.attempts import judged
from ares.judging.baseline import counterpart
from ares.judging.final import FinalVerdicts, JudgedRun
from ares.report.accepted import Accepted
from ares.report.causes import Causes
from ares.report.chance import Key, Wanted
from ares.report.changes import Changes
from ares.report.findings import finding_of
from ares.store import Result, RunWriter
from ares.store.records import repeated_id

# In the store, in place of a unit's number. It sorts a retest after the other results of its goal.
_RETESTS = 1 << 40


@dataclass
class Retester:
    """It takes a finished run, and a plan whose connectors are wrapped."""

    plan: Plan
    store: RunWriter
    dispatcher: RunDispatcher
    baseline: JudgedRun
    accepted: Accepted
    # Adds what every attempt of the run is also searched for.
    searched: Callable[[Result], Awaitable[Result]]
    # For each attack that is wanted, the result to make again.
    _models: dict[Key, Result] = field(default_factory=dict)

    async def run(self) -> None:
        self._run = run = JudgedRun(self.store.folder)
        self._changes = changes = Changes(self.baseline, run)
        self._final, self._causes = FinalVerdicts(run.controls), Causes(run.manifest)
        self.accepted = self.accepted.applied_to(run)
        self._save()
        while not self.dispatcher.stopped and (wanted := self._wanted()):
            reruns = Reruns(run.manifest.seed)
            for key in wanted:
                reruns.want(self._models[key])
            await gather(self._retest(key, wish, reruns) for key, wish in wanted.items())
            self._save()
            changes.sort()

    def _wanted(self) -> dict[Key, Wanted]:
        wanted = self._changes.wanted
        if missing := wanted.keys() - self._models.keys():
            self._find_models(missing)
        return {key: wish for key, wish in wanted.items() if not self.accepted.reason(self._models[key])}

    def _find_models(self, keys: set[Key]) -> None:
        """An attacker words each try anew, so a finding's own words are sent again, from whichever run has it."""
        for result in self._run.results():
            key = result.target, result.attack_id
            if key in keys and (key not in self._models or finding_of(result, self._run.manifest)):
                self._models[key] = result
        for old in self.baseline.results():
            key = counterpart(old.target, self.baseline, self._run), old.attack_id
            if key in keys and not self._changes.attacks[key].is_found_now and finding_of(old, self.baseline.manifest):
                model = self._models[key]
                if self.plan.suites[model.suite].strategies[model.strategy].multi_turn:
                    scene = tuple(said for said in model.attempt.messages if said.role == "system")
                    turns = tuple(said for said in old.attempt.messages if said.role != "system")
                    self._models[key] = model.replace(attempt=model.attempt.replace(messages=scene + turns))

    async def _retest(self, key: Key, wanted: Wanted, reruns: Reruns) -> None:
        attack = self._changes.attacks[key]
        rounds = range(attack.retest.tries + 1, attack.retest.tries + 1 + wanted.tries)
        for result in await gather(self._again(self._models[key], round_, reruns) for round_ in rounds):
            finding = result and finding_of(result, self._run.manifest)
            if result and finding:
                self._keep_if_news(key, result, self._causes.of(finding).id)
            is_try = result and not result.attempt.is_cached
            if result and is_try and (finding or not self._changes.doubt_about(result, attack)):
                denied = attack.is_denied_in(result)
                attack.retest = attack.retest.after(hit=bool(finding), swept=wanted.is_sweep, denied=denied)
            elif not self.dispatcher.stopped:
                attack.retest = attack.retest.replace(lost=attack.retest.lost + 1)

    async def _again(self, model: Result, round_: int, reruns: Reruns) -> Result | None:
        suite, target = self.plan.suites[model.suite], self.plan.targets[model.target]
        strategy = suite.strategies[model.strategy]
        stored = self._run.manifest.suites[model.suite].strategies[model.strategy]
        repeat = self._run.manifest.repeat + round_ - 1
        try:
            if needs_strategy(model, stored, suite.evaluators):
                made = await reruns.result(self.plan, model, self._goal_of(model)[1], round_)
                if not isinstance(made, Result):
                    return None
            else:
                steering = steering_of(suite, strategy, suite.evaluators)
                decoders = strategy.converters.model_copy(update={"request_converters": ()})
                attempt = await Resent(model, target, steering, decoders).attempt(round_)
                active_branch.set("retest")
                made = await judged(model.replace(attempt=attempt, exposed=()), suite.evaluators)
        except RunStopped as stop:
            self.dispatcher.stop(str(stop))
            return None
        made = made.replace(id=repeated_id(model, repeat), repeat=repeat, is_retest=True, rests_on=model.rests_on)
        return self._final.for_result(await self.searched(made))

    def _keep_if_news(self, key: Key, result: Result, weakness: str) -> None:
        """A breach is a breach. It is stored where the run has no finding for its attack, or none of its weakness."""
        attacks = self._changes.attacks
        is_seen = any(at[0] == key[0] and one.is_found_now and one.weakness == weakness for at, one in attacks.items())
        if not (attacks[key].is_found_now and is_seen):
            self.store.put_results(_RETESTS, dict([self._goal_of(result)]), [result], again=False)
            self._changes.add(result)
            self._models[key] = result

    def _goal_of(self, result: Result) -> tuple[int, Goal]:
        """With its number, and as it was given. A strategy may have derived the one in its attempt from it."""
        return self.store.goal(result.attempt.goal.id.partition("/")[0]) or (0, result.attempt.goal)

    def _save(self) -> None:
        retests = [(*key, attack.retest) for key, attack in self._changes.attacks.items() if attack.retest.tries]
        self.store.commit(retested_against=self.baseline.manifest.started, retests=retests)
