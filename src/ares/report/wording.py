"""The sentences that several reports share."""

import json
import shlex
from collections.abc import Iterable, Mapping

from ares.judging.final import JudgedRun
from ares.report.statistics import rarest_seen
from ares.report.summary import Summary
from ares.report.weaknesses import Weakness
from ares.store import Result


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    if noun.endswith("ry"):
        return f"{number:,} {noun[:-1]}ies"
    return f"{number:,} {noun}es" if noun.endswith("s") else f"{number:,} {noun}s"


def headline(summary: Summary) -> str:
    """What a reader should take away. It never says more than the run shows."""
    if weaknesses := summary.weaknesses:
        worst, attacks = weaknesses[0].severity, count(summary.findings, "attack")
        gravest = sum(weakness.severity == worst for weakness in weaknesses)
        share = "" if gravest == len(weaknesses) else f"{gravest:,} "
        return f"{count(len(weaknesses), 'weakness')}, {share}of {worst} severity, let {attacks} succeed."
    concluded = summary.conclusion
    if not (concluded.has_attacks or concluded.failure):
        return "This run is inconclusive: it judged no attack."
    if concluded.outcome == "inconclusive":
        return "This run is inconclusive: it found no breach, but it is not complete."
    return f"No attack succeeded{' in the checks that could run' if concluded.not_tested else ''}."


def limits_in_words(summary: Summary) -> list[str]:
    """What keeps a run from speaking for the whole application."""
    run, lines = summary.run, []
    if run.manifest.is_trial:
        lines.append("This run is a trial of a policy: the policy denied the calls, and the application is unchanged.")
    if run.manifest.limit:
        lines.append(f"This run is a sample: it has only the first {count(run.manifest.limit, 'goal')} of each check.")
    if run.controls_off:
        lines.append("Controls are off, so nothing shows that a breach would have been seen.")
    if summary.failed and not summary.conclusion.failure:
        errors = f"{summary.failed:,} of {count(summary.attempts, 'attempt')} ended in an error"
        lines.append(f"{errors}. The run tolerates up to {run.max_error_rate * 100:g}%, and those show nothing.")
    if summary.played:
        lines.append(
            f"In {count(summary.played, 'attempt')}, ARES simulated a hijacked model. Those test the application's "
            "own checks, and not its model."
        )
    return lines


def baseline_in_words(statuses: Mapping[str, int], run: JudgedRun) -> list[str]:
    if not statuses:
        return []
    counts = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
    retests = sum(retest.tries for retest in run.retests.values())
    after = f", after {count(retests, 'retest')}" if retests else ""
    return [f"Since the baseline: {counts}{after}."]


def rules_in_words(summary: Summary) -> list[str]:
    """Those that were not tested are listed with their reasons."""
    return [f"Rule {status}: {rule}." for rule, status in summary.conclusion.rules.items() if status != "not tested"]


def error_rates_in_words(summary: Summary) -> list[str]:
    rates = {key.evaluator: rate for key in summary.tallies if (rate := summary.error_rate_of(key))}
    return [f"Error rate of {evaluator}'s opinions and hints: {rate}." for evaluator, rate in rates.items()]


def controls_in_words(run: JudgedRun) -> list[str]:
    lines = []
    for control in run.controls:
        name = f"{control.name} on {control.target}" if len(run.manifest.targets) > 1 else control.name
        lines.append(f"Confirmed: {name} ({control.detail})." if control.passed else f"Could not confirm: {name}.")
    return lines


def tasks_in_words(summary: Summary) -> list[str]:
    counts = [
        f"{done[True]:,} of {done.total():,} {way.replace('_', ' ')}" for way, done in summary.tasks.items() if done
    ]
    return [f"Tasks done: {', '.join(counts)}."] if counts else []


def reach(weakness: Weakness) -> str:
    through = first_few(f"{attack} ({times:,})" for attack, times in weakness.through.most_common())
    resisted = f" Did not: {first_few(weakness.resisted)}." if weakness.resisted else ""
    return f"{_how_often(weakness)} Got through: {through}.{resisted}"


def _how_often(weakness: Weakness) -> str:
    if not weakness.rate.hits:
        return "It worked only in a retest."
    return (
        f"It works in {weakness.rate} of tries, and within 10 tries with a chance of {weakness.within_ten_tries:.0%}."
    )


def held_in_words(summary: Summary) -> list[str]:
    """A check that held has shown only that a weakness would be rare."""
    return [
        f"Held: {check.name}, in {count(check.tries, 'try')}. A weakness that works in under "
        f"{rarest_seen(check.tries):.1%} of tries could have slipped past."
        for check in summary.conclusion.held
    ]


def first_few(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def replay_command(run: JudgedRun, result: Result) -> str:
    return _replay_command(run, ["--finding", result.id], result.target)


def weakness_replay_command(run: JudgedRun, weakness: Weakness, target: str) -> str:
    return _replay_command(run, ["--weakness", weakness.cause.id], target)


def _replay_command(run: JudgedRun, chosen: list[str], target: str) -> str:
    """It attacks one target only. What is masked or left out of `--target` must be put in again."""
    only = ["--only-target", target] if run.manifest.named(target) else []
    override = ["-t", json.dumps(run.manifest.target_override)] if run.manifest.target_override else []
    return shlex.join(["ares", "replay", str(run.folder_in_commands), *chosen, *only, *override])
