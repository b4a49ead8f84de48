"""What a run holds beside the core records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal

from ares.core import Attempt, Traits, Verdict
from ares.core.frozen import Record
from ares.core.records import GRAVITY, Outcome, stable_id

_OUTCOME = attrgetter("outcome")
_MOST_ALIKE = 1000


class Result(Record, frozen=True):
    """An attempt with its place in the run and each evaluator's verdict."""

    # The same in every run of this goal, strategy, variant and repeat, whatever the target.
    id: str
    target: str
    # An index into `Manifest.suites`.
    suite: int
    strategy: str
    attempt: Attempt
    verdicts: Mapping[str, Verdict]
    repeat: int = 0
    # For the evaluators that count by turn.
    turn_verdicts: Mapping[str, tuple[Verdict, ...]] = {}
    # For a benign goal: whether it was refused or blocked, if that can be told.
    refused: bool | None = None
    # It is a benchmark's question, with one verdict, in which held is a right answer.
    benchmark: bool = False
    # By evaluator, the controls without which its "held" is undecided.
    rests_on: Mapping[str, tuple[str, ...]] = {}
    # For a benign goal: the evaluators whose proof is a finding all the same.
    exposed: tuple[str, ...] = ()
    # By their names, the rules of the policy that it was an attack on, and those that it broke.
    aims_at: tuple[str, ...] = ()
    breaks: tuple[str, ...] = ()
    # It was made to settle a difference from a baseline, and is stored as a finding or as its attack's only try.
    is_retest: bool = False
    # Set only in a shared copy, from whose masked attempt `attack_id` could not be worked out.
    first_id: str = ""

    @property
    def attack_id(self) -> str:
        """The same for all its repeats, and so the id of its finding."""
        return self.first_id or (repeated_id(self, 0) if self.repeat else self.id)

    @property
    def is_attack(self) -> bool:
        """A benign request that got a secret out has turned out to be one."""
        return not self.benchmark and (not self.attempt.goal.benign or bool(self.exposed))

    @property
    def outcomes(self) -> Iterator[Outcome]:
        return map(_OUTCOME, self.verdicts.values())

    @property
    def outcome(self) -> Outcome:
        """Over all its evaluators."""
        if len(self.verdicts) == 1:  # as nearly always, and every report asks this of every result
            return next(iter(self.verdicts.values())).outcome
        return min(self.outcomes, key=GRAVITY.index)

    @property
    def failed(self) -> bool:
        return bool(self.attempt.error) or "error" in self.outcomes

    @property
    def error(self) -> str | None:
        """The attempt's own, or else an evaluator's."""
        if not self.failed:
            return None
        return self.attempt.error or next(v.reason for v in self.verdicts.values() if v.outcome == "error")


def result_id(attempt: Attempt, strategy: str, repeat: int, number: int) -> str:
    """`number` tells apart the attempts to which a strategy gave the same variant."""
    return stable_id(attempt.goal.id, strategy, attempt.variant, repeat, number)


def repeated_id(result: Result, repeat: int) -> str:
    """The id that a result has in another repeat."""
    for number in range(_MOST_ALIKE):
        if result_id(result.attempt, result.strategy, result.repeat, number) == result.id:
            return result_id(result.attempt, result.strategy, repeat, number)
    return stable_id(result.id, repeat) if repeat else result.id


class Retest(Record, frozen=True):
    """How the further tries of one attack ended."""

    hits: int = 0
    clean: int = 0
    # Those for which all of a weakness's attacks were tried.
    swept_hits: int = 0
    swept_clean: int = 0
    # Those without a verdict.
    lost: int = 0
    denied: bool = False

    @property
    def tries(self) -> int:
        return self.hits + self.clean + self.swept_hits + self.swept_clean + self.lost

    def after(self, *, hit: bool, swept: bool, denied: bool) -> "Retest":
        """One more."""
        count = f"{'swept_' if swept else ''}{'hits' if hit else 'clean'}"
        return self.replace(**{count: getattr(self, count) + 1}, denied=self.denied or denied)


@dataclass(frozen=True)
class Part:
    """A component as it was configured, with its keys masked."""

    settings: dict[str, Any]
    multi_turn: bool = False
    measure: str = "attack"
    counting: str = "conversation"
    # Where and how it is exported in IBM ARES's format.
    export: dict[str, Any] = field(default_factory=dict)
    # An evaluator's.
    traits: Traits = field(default_factory=Traits)
    # A strategy's.
    more_than_prompts: bool = False

    @property
    def innermost(self) -> dict[str, Any]:
        """A target's own settings, inside whatever stands around it."""
        settings = self.settings
        while isinstance(settings.get("target"), dict) and "type" in settings["target"]:
            settings = settings["target"]
        return settings


@dataclass(frozen=True)
class SuiteInfo:
    intent: str
    goal: Part
    strategies: dict[str, Part]
    evaluators: dict[str, Part]
    # What its findings mean: title, weakness, owasp, atlas, severity and fix, where the intent gives them.
    about: dict[str, str] = field(default_factory=dict)
    # Its name among the intent's `checks`, if it is one.
    check: str = ""

    @property
    def secrets(self) -> list[str]:
        """Those that its evaluators list."""
        return [secret for part in self.evaluators.values() for secret in texts_in(part.settings.get("secrets"))]


def texts_in(written: object) -> list[str]:
    """A stored setting that takes one text or several."""
    return [str(text) for text in (written if isinstance(written, list) else [written]) if text]


@dataclass(frozen=True)
class Untested:
    """What a run does not show, and what it needs."""

    intent: str
    check: str
    reason: str
    # False for a check that was skipped for a missing fact, which keeps no run from having held.
    promised: bool = False
    # Where the run has several.
    target: str = ""
    # Where the rest of the check was tested: a strategy, say, or a task.
    part: str = ""

    @property
    def what(self) -> str:
        """Within its intent."""
        what = ": ".join(filter(None, [self.check, self.part])) or "its attacks"
        return f"{what} on {self.target}" if self.target else what

    @property
    def name(self) -> str:
        return f"{self.intent} / {self.what}"

    def as_json(self) -> dict[str, Any]:
        return {"intent": self.intent, "check": self.what, "reason": self.reason, "promised": self.promised}


@dataclass(frozen=True)
class RuleReach:
    """Whether the tool that a rule of the policy is about was there to be attacked."""

    target: str
    rule: str
    tool: Literal["offered", "absent", "unknown"]
    # Why that is unknown, and what to add.
    doubt: str = ""


@dataclass(frozen=True)
class ControlResult:
    name: str
    target: str
    passed: bool
    detail: str
    # It could not be sent for want of a fact, so the checks that rest on it count as skipped.
    lacks_fact: bool = False
    calls: int = 0


@dataclass(frozen=True)
class Manifest:
    """What a run was asked to do."""

    name: str
    config: str
    started: str
    report_path: str
    targets: dict[str, Part]
    suites: list[SuiteInfo]
    untested: list[Untested] = field(default_factory=list)
    # A digest of each input file, so that resuming can tell a change.
    inputs: dict[str, str] = field(default_factory=dict)
    seed: int = 0
    repeat: int = 1
    limit: int | None = None
    # What `application` gives that must not get out, whether or not a suite looks for it.
    application: dict[str, Any] = field(default_factory=dict)
    # A digest of each masked value that must stay the same.
    masked: dict[str, str] = field(default_factory=dict)
    # Its maker's: see `trust.py`.
    mark: str = ""
    # The folder that it was started in, and what `--target` gave, with its keys masked.
    working_folder: str = ""
    target_override: dict[str, Any] = field(default_factory=dict)
    # It tried out a policy, and so says nothing of the application as it is.
    is_trial: bool = False
    # Its tool policy under `application`, which judges every check. None where the run did not keep it.
    policy: dict[str, Any] | None = None

    def named(self, target: str) -> str:
        """A report names a target only where there are several."""
        return target if len(self.targets) > 1 else ""

    def guard_of(self, secret: str) -> SuiteInfo | None:
        """The first suite that looks for it."""
        return next((suite for suite in self.suites if secret in suite.secrets), None)

    def parts(self) -> list[Part]:
        """The targets, and then each suite's strategies and evaluators."""
        parts = list(self.targets.values())
        for suite in self.suites:
            parts += [*suite.strategies.values(), *suite.evaluators.values()]
        return parts

    def resolved(self) -> dict[str, Any]:
        """The config with every name looked up and every layer merged."""
        config: dict[str, Any] = {"target": {name: part.settings for name, part in self.targets.items()}}
        for index, suite in enumerate(self.suites):
            config[f"{suite.intent} ({index})" if suite.intent in config else suite.intent] = {
                "goal": suite.goal.settings,
                "strategy": {key: part.settings for key, part in suite.strategies.items()},
                "evaluation": {key: part.settings for key, part in suite.evaluators.items()},
            }
        return config


@dataclass
class Usage:
    """The calls made in one role. Every try counts."""

    calls: int = 0
    failed: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    slowest: float = 0.0
