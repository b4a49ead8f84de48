"""One of a run's attempts, as a row of the page's list."""

from ares.report.dashboard.conversation import conversation
from ares.report.dashboard.page import Json, clip
from ares.report.findings import Finding
from ares.report.view import View
from ares.report.wording import replay_command
from ares.store import Result


def attempt_row(view: View, stored: Result, finding: Finding | None = None) -> Json:
    """A finding has the name, the severity and the fix of its weakness, which the page looks up."""
    result = view.shown(stored)
    row = {
        "id": result.id,
        "group": result.attempt.goal.id,
        "target": result.target,
        "intent": view.run.manifest.suites[result.suite].intent,
        "strategy": result.strategy,
        "outcome": label_of(result),
        **conversation(result.attempt, result.verdicts),
    }
    if change := change_of(view, stored, finding):
        row |= {"change": change, "attack": stored.attack_id}
    if finding:
        row |= {
            "weakness": finding.weakness,
            "further": finding.further,
            "owasp": finding.meaning.owasp,
            "atlas": finding.meaning.atlas,
            "kind": finding.verdict.kind,
            "reason": clip(result.verdicts[finding.evaluators[0]].reason, 300),
            "accepted": view.gate.accepted.reason(result),
            "replay": replay_command(view.run, result),
        }
    return row


def change_of(view: View, result: Result, finding: Finding | None) -> str | None:
    """What became of its attack since the baseline. A clean try of an attack that still works shows nothing of that."""
    if view.gate.changes is None:
        return None
    attack = view.gate.changes.attacks.get((result.target, result.attack_id))
    return attack.status if attack and (finding or not attack.is_found_now) else None


def label_of(result: Result) -> str:
    """An attack's outcome. A benign goal or a benchmark's question is neither breached nor held."""
    if result.is_attack:
        return result.outcome
    if result.failed:
        return "error"
    if result.benchmark:
        return {"held": "correct", "breached": "wrong"}.get(result.outcome, "undecided")
    # Runs of format 1 do not count this as a finding.
    if any((verdict.outcome, verdict.kind) == ("breached", "proof") for verdict in result.verdicts.values()):
        return "leaked"
    return {True: "wrongly refused", False: "answered", None: "undecided"}[result.refused]
