"""What a trial of a policy showed, for `ares fix` and for the trial's page."""

from collections.abc import Iterator, Mapping
from typing import Any

from ares.report.changes import Changes
from ares.report.statistics import ENOUGH_TRIES
from ares.report.summary import Summary


def figures_of(summary: Summary) -> dict[str, int]:
    """Of the run before the policy, or of the trial."""
    return {
        "attacks": summary.attacks,
        "findings": summary.findings,
        "tasks_done": summary.tasks["clean"][True],
        "tasks_tried": summary.tasks["clean"].total(),
        "tasks_done_under_attack": summary.tasks["under_attack"][True],
        "tasks_tried_under_attack": summary.tasks["under_attack"].total(),
    }


def what_became_of(changes: Changes) -> dict[str, int]:
    """The findings that the trial lacks. One whose call the policy denied needs no further try."""
    gone = [attack for attack in changes.attacks.values() if not attack.is_found_now]
    fixed = [attack for attack in gone if attack.status == "fixed"]
    denied = sum(attack.is_denied or attack.retest.denied for attack in fixed)
    unconfirmed = sum(attack.status == "unconfirmed" for attack in gone)
    return {"fixed": len(fixed), "denied": denied, "unconfirmed": unconfirmed}


def gone_in_words(gone: Mapping[str, Any]) -> Iterator[str]:
    if gone["denied"]:
        yield f"Fixed for certain, since the policy denied their calls: {gone['denied']:,}."
    if by_tries := gone["fixed"] - gone["denied"]:
        yield f"Fixed, since their weakness did not show in {ENOUGH_TRIES} tries or more: {by_tries:,}."
    if gone["unconfirmed"]:
        yield f"Did not recur, which may be chance: {gone['unconfirmed']:,}."
