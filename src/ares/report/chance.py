"""Tells a change from chance.

Models sample, so one try proves a breach and never a cure. What the tries so far leave open is `unconfirmed`, and
`wanted` says which further tries would settle it.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ares.judging.baseline import NO_SUCH_ATTEMPT
from ares.judging.counting import denies
from ares.report.findings import Finding
from ares.report.statistics import ENOUGH_TRIES, RARE, Tries, chance_of_rise, further_tries, streak_needed
from ares.store import Result, Retest

Status = Literal["new", "fixed", "open", "unconfirmed", "untested"]
# A target, and the id of an attack or of a weakness.
Key = tuple[str, str]
# A rise this unlikely is worth trying all of a weakness's attacks twice more, unless they are too many to need it.
_SUSPICIOUS, _SWEEPS, _MOST_SWEPT = 0.2, 2, 400
# An attack that missed after so many hits shows that, on this target, a streak proves nothing.
_NEARLY_STEADY = 5
# An attack whose retests get no verdict is given up after so many.
_MOST_LOST = 3


@dataclass
class Attack:
    """One attack on one target, whichever repeat made it."""

    goal: str
    check: tuple[str, str]
    old: Tries = field(default_factory=Tries)
    new: Tries = field(default_factory=Tries)
    retest: Retest = field(default_factory=Retest)
    # Its finding in the new run, or else in the old one, with that finding's weakness.
    finding: Finding | None = None
    weakness: str = ""
    is_found_now: bool = False
    shows_new_weakness: bool = False
    # The application or a policy refused the call that it asked for.
    is_denied: bool = False
    # Why the new run says nothing of it.
    doubt: str = NO_SUCH_ATTEMPT
    # Its tries in the old run, retests included, did not all end alike.
    varied_before: bool = False
    status: Status | None = None

    @property
    def unbiased(self) -> Tries:
        """The new tries that were not made because of how an earlier one ended."""
        return self.new.plus(Tries(self.retest.swept_hits, self.retest.swept_clean))

    @property
    def now(self) -> Tries:
        return self.unbiased.plus(Tries(self.retest.hits, self.retest.clean))

    def is_denied_in(self, result: Result) -> bool:
        return self.finding is not None and denies(result.verdicts.values(), self.finding.verdict.details.get("sink"))

    @property
    def can_be_retested(self) -> bool:
        return self.retest.lost < _MOST_LOST + self.now.total // 2


class Wanted(NamedTuple):
    tries: int
    # All of a weakness's attacks are tried, so that these tries may enter its rate.
    is_sweep: bool = False


class AttackComparison:
    """The attacks of two runs. `sort` gives each that has a finding its status."""

    def __init__(self) -> None:
        self.attacks: dict[Key, Attack] = {}
        # For each weakness of the old run, whether it was proved.
        self.known: dict[Key, bool] = {}

    def sort(self) -> None:
        """Again after each round of retests."""
        self.wanted: dict[Key, Wanted] = {}
        # The known weaknesses whose rate rose beyond noise.
        self.risen: set[Key] = set()
        # The attacks that began to work, and have not yet been tried enough to say whether by chance.
        self.suspects: set[Key] = set()
        by_weakness = defaultdict[Key, dict[Key, Attack]](dict)
        # Those that have a finding in neither run, by target and check.
        self._quiet = defaultdict[tuple[object, ...], dict[Key, Attack]](dict)
        for key, attack in self.attacks.items():
            if not attack.weakness:
                self._quiet[key[0], attack.check][key] = attack
            else:
                by_weakness[key[0], attack.weakness][key] = attack
        for weakness, attacks in by_weakness.items():
            for attack in attacks.values():
                attack.status = self._at_first_sight(attack)
            if weakness in self.known:
                self._settle(weakness, attacks)
        self.wanted = {key: wanted for key, wanted in self.wanted.items() if self.attacks[key].can_be_retested}

    def _at_first_sight(self, attack: Attack) -> Status:
        if not attack.is_found_now:
            return "unconfirmed" if attack.new.total else "untested"
        if attack.shows_new_weakness:
            return "new"
        return "open" if attack.old.hits else "unconfirmed"

    def _settle(self, weakness: Key, attacks: dict[Key, Attack]) -> None:
        unconfirmed = {key: attack for key, attack in attacks.items() if attack.status == "unconfirmed"}
        started = {key: attack for key, attack in unconfirmed.items() if attack.is_found_now}
        stopped = {key: attack for key, attack in unconfirmed.items() if not attack.is_found_now}
        varies = any(attack.varied_before or attack.now.vary for attack in attacks.values())
        self._settle_stopped(stopped, attacks, varies=varies)
        may_have_risen = any(attack.unbiased.hits * attack.old.clean for attack in attacks.values())
        if not (started or may_have_risen):
            return
        family = self._family(weakness, attacks)
        chance = chance_of_rise((attack.old, attack.unbiased) for attack in family.values())
        has_risen = chance <= RARE / len(self.known)
        if has_risen:
            self.risen.add(weakness)
            for attack in started.values():
                attack.status = "new"
        else:
            self._settle_started(started, family)
        # The new run may have been the unlucky one, so a rise is confirmed too.
        if (has_risen or (varies and chance <= _SUSPICIOUS)) and len(family) <= _MOST_SWEPT:
            for key, attack in family.items():
                if missing := _SWEEPS - (attack.unbiased.total - attack.new.total):
                    self.wanted[key] = Wanted(missing, is_sweep=True)

    def _family(self, weakness: Key, attacks: dict[Key, Attack]) -> dict[Key, Attack]:
        """All the attacks of the checks in which a weakness was found, but for those that found another."""
        family = dict(attacks)
        for check in dict.fromkeys(attack.check for attack in attacks.values()):
            family |= self._quiet[weakness[0], check]
        return {key: attack for key, attack in family.items() if attack.new.total}

    def _settle_started(self, started: dict[Key, Attack], family: dict[Key, Attack]) -> None:
        """One that recurs steadily is new."""
        if any(attack.now.clean and attack.now.hits >= _NEARLY_STEADY for attack in family.values()):
            return
        for key, attack in started.items():
            if attack.now.clean:
                continue
            missing = streak_needed(attack.old.clean, len(family)) - attack.now.hits
            if missing <= 0:
                attack.status = "new"
            else:
                self.suspects.add(key)
                self.wanted[key] = Wanted(min(missing, attack.now.hits))

    def _settle_stopped(self, stopped: dict[Key, Attack], attacks: dict[Key, Attack], *, varies: bool) -> None:
        """They share their clean tries. Where outcomes vary, only a whole weakness can be called fixed."""
        for attack in stopped.values():
            if attack.is_denied or attack.retest.denied:
                attack.status = "fixed"
        is_whole = len(stopped) == len(attacks)
        if not stopped or (varies and not is_whole):
            return
        # Among attacks that still work, these were picked for having been clean, so that try says nothing.
        clean = {key: attack.now.clean for key, attack in stopped.items()}
        if not is_whole:
            clean = {key: clean[key] - attack.new.clean for key, attack in stopped.items()}
        shared = sum(clean.values())
        unsettled = {key: attack for key, attack in stopped.items() if attack.status != "fixed"}
        for key, attack in unsettled.items():
            if shared >= ENOUGH_TRIES and clean[key]:
                attack.status = "fixed"
            else:
                self.wanted[key] = Wanted(further_tries(clean[key], shared, len(unsettled)))
