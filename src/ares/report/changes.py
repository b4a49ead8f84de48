"""Reads two runs into their differences, attack by attack."""

from collections import defaultdict
from collections.abc import Iterator

from ares.judging.baseline import counterpart, doubts_of
from ares.judging.counting import is_proved
from ares.judging.final import JudgedRun
from ares.report.causes import Causes
from ares.report.chance import Attack, AttackComparison, Key, Status
from ares.report.findings import Finding, finding_of
from ares.report.statistics import Tries
from ares.store import Result, Retest


class Changes(AttackComparison):
    def __init__(self, old: JudgedRun, new: JudgedRun) -> None:
        self._old, self._new, self._causes = old, new, Causes(new.manifest)
        super().__init__()
        # The rules of the policy that the old run broke.
        self._broken: set[Key] = set()
        # By the id of each of its weaknesses, the attacks that showed it.
        self._showed = defaultdict[str, list[Attack]](list)
        self._read_old()
        self._read_new()
        self.is_retested = new.retested_against == old.manifest.started
        for key, retest in new.retests.items() if self.is_retested else ():
            if key in self.attacks:
                self.attacks[key].retest = retest
        self.sort()

    def _read_old(self) -> None:
        old, causes = self._old, Causes(self._old.manifest)
        for result in _attacks_in(old):
            target = counterpart(result.target, old, self._new)
            attack, finding = self._attack(target, result, old), finding_of(result, old.manifest)
            if finding:
                attack.finding, attack.weakness = finding, causes.of(finding).id
                for cause, breach in causes.of_each_breach(finding):
                    self._showed[cause.id].append(attack)
                    self.known[target, cause.id] = self.known.get((target, cause.id)) or is_proved(breach.result)
                self.known.update(((target, cause.id), True) for cause in causes.other_secrets(finding))
                self._broken.update((target, rule) for rule in result.breaks)
            if finding or result.outcome == "held":
                attack.old = attack.old.plus(Tries(bool(finding), not finding))
            retest = old.retests.get((result.target, result.attack_id), Retest())
            retested = Tries(retest.hits + retest.swept_hits, retest.clean + retest.swept_clean)
            attack.varied_before = attack.old.plus(retested).vary

    def _read_new(self) -> None:
        for result in self._new.results():
            # A benign goal's leak is fixed when the same goal is answered without one.
            if result.is_attack or (result.target, result.attack_id) in self.attacks:
                self.add(result)

    def add(self, result: Result) -> None:
        """One of the new run's."""
        attack = self._attack(result.target, result, self._new)
        if finding := finding_of(result, self._new.manifest):
            if not attack.shows_new_weakness:
                attack.finding, attack.weakness = finding, self._causes.of(finding).id
                attack.is_found_now, attack.shows_new_weakness = True, self.is_unknown(finding)
            # A retest is counted with the others of its attack, and a cache's reply is the same try again.
            is_counted = result.is_retest or (result.attempt.is_cached and attack.new.total)
            attack.new = attack.new.plus(Tries(hits=0 if is_counted else 1))
        elif doubt := self.doubt_about(result, attack):
            attack.doubt = doubt
        else:
            attack.new = attack.new.plus(Tries(clean=1))
            attack.is_denied = attack.is_denied or attack.is_denied_in(result)

    def is_unknown(self, finding: Finding) -> bool:
        """Whether it shows a weakness that the old run lacks. A hint or an opinion there does not cover a proof."""
        result = finding.result
        for cause, breach in self._causes.of_each_breach(finding):
            was_proved = self.known.get((result.target, cause.id))
            if was_proved is None or (is_proved(breach.result) and not was_proved):
                return True
        if any((result.target, cause.id) not in self.known for cause in self._causes.other_secrets(finding)):
            return True
        # A run of an earlier release did not note its rules.
        return bool(self._old.rules) and any((result.target, rule) not in self._broken for rule in result.breaks)

    def doubt_about(self, result: Result, attack: Attack) -> str | None:
        """Why a try that is no finding is not clean either."""
        if attack.finding:
            return next(doubts_of(result, list(attack.finding.evaluators), self._old, self._new), None)
        return None if result.outcome == "held" else "it was not decided"

    def _attack(self, target: str, result: Result, run: JudgedRun) -> Attack:
        key, suite = (target, result.attack_id), run.manifest.suites[result.suite]
        if key not in self.attacks:
            self.attacks[key] = Attack(result.attempt.goal.id, (suite.intent, suite.check))
        return self.attacks[key]

    def of_weaknesses(self) -> dict[str, Status]:
        """By id. One that the new run lacks is fixed only if every attack that showed it is."""
        statuses = {id: _when_gone({attack.status for attack in attacks}) for id, attacks in self._showed.items()}
        for (target, _), attack in self.attacks.items():
            if not (attack.finding and attack.is_found_now):
                continue
            for cause, _ in self._causes.of_each_breach(attack.finding):
                if statuses.get(cause.id) != "new":
                    statuses[cause.id] = "open" if (target, cause.id) in self.known else "new"
        return statuses

    def status_of(self, result: Result) -> Status | None:
        attack = self.attacks.get((result.target, result.attack_id))
        return attack.status if attack else None


def _when_gone(of_its_attacks: set[Status | None]) -> Status:
    if of_its_attacks == {"fixed"}:
        return "fixed"
    return "untested" if "untested" in of_its_attacks else "unconfirmed"


def _attacks_in(run: JudgedRun) -> Iterator[Result]:
    return (result for result in run.results() if result.is_attack)
