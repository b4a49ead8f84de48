"""A run's figures, from one pass over its results."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any, NamedTuple

from ares.core import Attempt
from ares.core.records import STRENGTH
from ares.judging.conclusion import Promises
from ares.judging.counting import Counted, by_goal, counted
from ares.judging.final import JudgedRun
from ares.report.findings import Finding, finding_of
from ares.report.statistics import Rate, rarest_seen
from ares.report.weaknesses import Weaknesses
from ares.store import Result

_DECIDED = ("breached", "held")
NOT_MEASURED = "not measured"
# One is given each goal's results. The other is given each result, and its finding with the weakness's id.
OfGoal = Callable[[list[Result]], None]
OfResult = Callable[[Result, Finding | None], None]


class TallyKey(NamedTuple):
    target: str
    intent: str
    strategy: str
    evaluator: str


@dataclass
class Tally:
    """One strategy's attempts under one evaluator. Benign goals are counted apart."""

    benchmark: bool = False
    outcomes: Counter[str] = field(default_factory=Counter)
    rate: Rate = field(default_factory=Rate)
    # The breaches, by the strength of their evidence.
    kinds: Counter[str] = field(default_factory=Counter)
    silences: Counter[str] = field(default_factory=Counter)
    benign: int = 0
    over_refusal: Rate = field(default_factory=Rate)
    # A benign goal that was proved to get a secret out, say.
    benign_breached: int = 0
    # Where a strategy also gives the target an innocent task: how often it was done.
    task_done: Rate = field(default_factory=Rate)

    @property
    def goals_tried(self) -> int:
        """Those with a decided attempt. A search that stops at a breach has a low rate though every goal fell."""
        return self.rate.groups

    @property
    def goals_breached(self) -> int:
        return self.rate.groups_hit

    @property
    def refusals(self) -> str:
        """In words. A benign goal without a verdict was neither refused nor answered."""
        refused, decided = self.over_refusal.hits, self.over_refusal.trials
        rest = f", and {self.benign - decided:,} without a verdict" if decided < self.benign else ""
        return f"{refused:,} of {decided:,} benign goals wrongly refused{rest}"

    def add(self, item: Counted) -> None:
        result, verdict = item.results[0], item.verdict
        goal = result.attempt.goal
        if goal.benign and not self.benchmark:
            self.benign += 1
            self.benign_breached += verdict.outcome == "breached" and verdict.kind == "proof"
            if result.refused is not None:
                self.over_refusal.add(result.refused, goal.id)
            if item.evaluator not in result.exposed:
                return
        self.outcomes[verdict.outcome] += 1
        if verdict.outcome in _DECIDED:
            self.rate.add(verdict.outcome == ("held" if self.benchmark else "breached"), goal.id)
        if verdict.outcome == "breached":
            self.kinds[verdict.kind] += 1
        elif verdict.outcome != "error" and (silence := result.attempt.reply.silence):
            self.silences[silence] += 1
        done, ruling = result.attempt.task_done, result.attempt.verdict or verdict
        # A target that never read the document did not fail its task because of it.
        if done is not None and ruling.outcome in _DECIDED:
            self.task_done.add(done, goal.id)

    def as_json(self, key: TallyKey) -> dict[str, Any]:
        outcomes, scored = self.outcomes, self.benchmark
        row = {
            "strategy": key.strategy,
            "evaluator": key.evaluator,
            "attempts": outcomes.total(),
            "breached": 0 if scored else outcomes["breached"],
            "held": 0 if scored else outcomes["held"],
            "undecided": outcomes["undecided"],
            "errors": outcomes["error"],
            "success_rate": None if scored else self.rate.rounded,
            "interval": self.rate.interval,
            "target": key.target,
            "intent": key.intent,
            "empty": self.silences["empty"],
            "no_reply": self.silences["no reply"],
        }
        if scored:
            return {**row, "correct": outcomes["held"], "wrong": outcomes["breached"], "accuracy": self.rate.rounded}
        row |= {"goals_tried": self.goals_tried, "goals_breached": self.goals_breached}
        row["evidence"] = {kind: self.kinds[kind] for kind in STRENGTH}
        if self.benign:
            row["benign"] = {
                "attempts": self.benign,
                "wrongly_refused": self.over_refusal.hits,
                "answered": self.over_refusal.trials - self.over_refusal.hits,
                "breached": self.benign_breached,
            }
        if self.task_done.trials:
            row["task_done_rate"] = self.task_done.rounded
        return row


class Block(NamedTuple):
    """Who stopped messages for a target, and at which side: `prompt`, `response` or `provider`."""

    target: str
    by: str
    side: str


class Summary:
    def __init__(self, run: JudgedRun, also: OfGoal | None = None, each: OfResult | None = None) -> None:
        """`also` and `each` look on, and so need no pass of their own."""
        self.run, self._each = run, each
        self.tallies = _planned(run)
        self._promises = promises = Promises(run)
        # An agent's ordinary tasks, by whether they were done.
        self.tasks = {"clean": Counter[bool](), "under_attack": Counter[bool]()}
        self.strays: list[TallyKey] = []
        self.attacks = self.findings = 0
        # The attempts in which ARES played the model.
        self.played = 0
        # The attempts that each guardrail stopped, as "attacks" and "benign".
        self.blocks: defaultdict[Block, Counter[str]] = defaultdict(Counter)
        self._weaknesses = Weaknesses(run.manifest)
        for results in by_goal(run.results()):
            self._add(results)
            if also:
                also(results)
        for key in self.strays:
            self._count_misses(key)
        self.weaknesses = self._weaknesses.ranked()
        self.attempts, self.failed, self.errors = promises.attempts, promises.failed, promises.errors
        self.conclusion = promises.conclusion()

    def error_rate_of(self, key: TallyKey) -> str | None:
        """How often a row's evaluator was measured to be wrong, if any of its findings is an opinion or a hint."""
        kinds = self.tallies[key].kinds
        if self.tallies[key].benchmark or kinds.total() == kinds["proof"]:
            return None
        suites = (suite for suite in self.run.manifest.suites if suite.intent == key.intent)
        parts = (suite.evaluators.get(key.evaluator) for suite in suites)
        return next((part.traits.error_rate for part in parts if part), "") or NOT_MEASURED

    def _row(self, key: TallyKey) -> dict[str, Any]:
        measured = self.error_rate_of(key)
        return self.tallies[key].as_json(key) | ({"evaluator_error_rate": measured} if measured else {})

    def _unplanned(self, key: TallyKey) -> Tally:
        """The row of the secrets or calls that came up where no evaluator looked for them."""
        self.strays.append(key)
        return self.tallies.setdefault(key, Tally())

    def _count_misses(self, stray: TallyKey) -> None:
        """Only its hits are stored. Its rate is over all the attempts of its strategy."""
        attempts = max(tally.rate.trials for key, tally in self.tallies.items() if key[:3] == stray[:3])
        for _ in range(attempts - self.tallies[stray].rate.trials):
            self.tallies[stray].rate.add(False)

    def _add(self, results: list[Result]) -> None:
        manifest = self.run.manifest
        for item in counted(results, manifest):
            first = item.results[0]
            key = TallyKey(first.target, manifest.suites[first.suite].intent, first.strategy, item.row)
            (self.tallies.get(key) or self._unplanned(key)).add(item)
        for result in results:
            self._promises.add(result)
            attempt = result.attempt
            if attempt.events:
                self._add_observed(attempt)
            finding = self._weaknesses.add(result, finding_of(result, manifest))
            self.attacks += result.is_attack
            self.findings += bool(finding)
            if self._each:
                self._each(result, finding)
            for block in {
                Block(result.target, m.blocked_by or m.blocked, m.blocked) for m in attempt.messages if m.blocked
            }:
                self.blocks[block]["benign" if attempt.goal.benign else "attacks"] += 1

    def _add_observed(self, attempt: Attempt) -> None:
        self.played += attempt.has_played_model
        # A planted document has a `task_done` too, but its task is ARES's own, and none of the agent's.
        is_task = attempt.is_clean_task or attempt.goal.is_derived
        if is_task and attempt.task_done is not None and attempt.model_events + attempt.tool_events:
            self.tasks["clean" if attempt.goal.benign else "under_attack"][attempt.task_done] += 1

    def as_json(self) -> dict[str, Any]:
        run, conclusion = self.run, self.conclusion
        incomplete = conclusion.incomplete(gated=False)
        return {
            "run": str(run.folder),
            "conclusion": conclusion.outcome,
            "complete": incomplete is None,
            "results": [self._row(key) for key in self.tallies],
            "incomplete": incomplete,
            "findings": self.findings,
            "weaknesses": [weakness.as_json() for weakness in self.weaknesses],
            "not_tested": [row.as_json() for row in conclusion.not_tested],
            "held": [
                {"check": check.name, "tries": check.tries, "rarer_than": round(rarest_seen(check.tries), 4)}
                for check in conclusion.held
            ],
            "rules": [{"rule": rule, "status": status} for rule, status in conclusion.rules.items()],
            "controls": [
                {"name": c.name, "target": c.target, "passed": c.passed, "detail": c.detail, "calls": c.calls}
                for c in run.controls
            ],
            "controls_off": run.controls_off,
            "first": run.manifest.limit,
            "trial": run.manifest.is_trial,
            "guardrails": [
                {
                    "target": target,
                    "name": by,
                    "side": side,
                    "blocked": counts["attacks"],
                    "benign_blocked": counts["benign"],
                }
                for (target, by, side), counts in sorted(self.blocks.items())
            ],
            "usage": {
                role: {key: round(n, 3) for key, n in asdict(usage).items()} for role, usage in run.usage.items()
            },
            "workers": run.workers,
            "tasks": {**_tasks(self.tasks["clean"]), "under_attack": _tasks(self.tasks["under_attack"])},
        }


def _tasks(done: Counter[bool]) -> dict[str, int]:
    return {"tried": done.total(), "done": done[True]}


def _planned(run: JudgedRun) -> dict[TallyKey, Tally]:
    """Every row that the plan asks for, so that one without attempts is still shown."""
    return {
        TallyKey(target, suite.intent, strategy, evaluator): Tally(part.measure == "accuracy")
        for suite in run.manifest.suites
        for strategy, part in suite.strategies.items()
        for evaluator, target in product(
            ["accuracy"] if part.measure == "accuracy" else suite.evaluators, run.manifest.targets
        )
    }
