"""The dashboard of a run."""

from collections import Counter
from collections.abc import Iterator
from typing import TextIO

import yaml

from ares.report.compare import Comparison
from ares.report.dashboard.conversation import clip, conversation
from ares.report.dashboard.figures import Figures, label_of, rate_json
from ares.report.dashboard.page import Json, page, within_size
from ares.report.frameworks import table_of
from ares.report.summary import Summary
from ares.report.view import View
from ares.report.wording import (
    baseline_in_words,
    controls_in_words,
    count,
    error_rates_in_words,
    headline,
    held_in_words,
    limits_in_words,
    reach,
    replay_command,
    rules_in_words,
    tasks_in_words,
)

_MOST_CONFIG_CHARACTERS = 500_000
_MOST_WEAKNESSES, _MOST_FIXED = 200, 500


def write(view: View, file: TextIO) -> None:
    figures, manifest = Figures(view), view.run.manifest
    summary = view.summarise(figures.add)
    attempts = within_size(_attempts(view, figures))
    data = {
        "title": f"ARES report: {', '.join(manifest.targets)}",
        "name": manifest.name,
        "targets": list(manifest.targets),
        "started": manifest.started,
        "folder": str(view.run.folder),
        "headline": headline(summary),
        "conclusion": summary.conclusion.outcome,
        "limits": limits_in_words(summary),
        "held": held_in_words(summary),
        "rules": rules_in_words(summary),
        "completeness": clip(_completeness(view), 600),
        "complete": not view.incomplete,
        "gate": {"passed": view.passed, "failures": view.failures} if view.gate.is_set else None,
        "redacted": view.redact,
        "attempts": summary.attempts,
        "findings": summary.findings,
        "leftOut": _left_out(summary, len(attempts), figures),
        "untested": [row.as_json() for row in view.not_tested],
        "controls": controls_in_words(summary.run),
        "errorRates": error_rates_in_words(summary),
        "tasks": [*baseline_in_words(view.since_baseline, view.run), *tasks_in_words(summary)],
        "weaknesses": [{**one.as_json(), "reach": reach(one)} for one in summary.weaknesses[:_MOST_WEAKNESSES]],
        "weaknessSeverities": Counter(weakness.severity for weakness in summary.weaknesses),
        "sinceBaseline": _since_baseline(view),
        "framework": view.framework and {**view.framework, "table": table_of(view.framework)},
        "errors": [(clip(reason, 600), number) for reason, number in summary.errors.most_common(5)],
        "checks": [
            {
                **key._asdict(),
                **rate_json(tally.rate),
                "outcomes": tally.outcomes,
                "silences": tally.silences,
                "benchmark": tally.benchmark,
            }
            for key, tally in summary.tallies.items()
            if tally.outcomes or not tally.benign
        ],
        **{key: value for key, value in summary.as_json().items() if key in ("guardrails", "usage")},
        "config": clip(yaml.safe_dump(view.config(), sort_keys=False, allow_unicode=True), _MOST_CONFIG_CHARACTERS),
        "figures": figures.as_json(),
    }
    file.write(page(data, attempts))


def _completeness(view: View) -> str:
    summary, untested = view.summary, len(view.not_tested)
    skipped = f" {count(untested, 'check')} {'was' if untested == 1 else 'were'} not tested." if untested else ""
    if view.incomplete:
        return f"Incomplete: {view.incomplete.rstrip('.')}.{skipped}"
    errors = f"{summary.failed:,} of them in an error" if summary.failed else "none in an error"
    return f"Complete: {count(summary.attempts, 'attempt')} finished, {errors}.{skipped}"


def _attempts(view: View, figures: Figures) -> Iterator[Json]:
    for stored, finding in figures.chosen():
        result = view.shown(stored)
        row = {
            "id": result.id,
            "group": result.attempt.goal.id,
            "target": result.target,
            "intent": view.run.manifest.suites[result.suite].intent,
            "strategy": result.strategy,
            "category": view.text(figures.category(stored)),
            "outcome": label_of(result),
            **conversation(result.attempt, result.verdicts),
        }
        if finding:
            row |= {
                **finding.meaning._asdict(),
                "weakness": view.cause_of(finding).id,
                "kind": finding.verdict.kind,
                "reason": clip(result.verdicts[finding.evaluators[0]].reason, 300),
                "standing": view.standing(result),
                "accepted": view.gate.accepted.reason(result),
                "replay": replay_command(view.run, result),
            }
        yield row


def _since_baseline(view: View) -> Json | None:
    """The baseline's findings that this run lacks: fixed, or only not tested."""
    if not (baseline := view.gate.baseline):
        return None
    found = Comparison(baseline, view.full, view.gate.changes, redact=view.redact).findings
    names = "fixed", "unconfirmed", "untested"
    return {name: {"count": len(found[name]), "rows": found[name][:_MOST_FIXED]} for name in names}


def _left_out(summary: Summary, shown: int, figures: Figures) -> str:
    if shown == summary.attempts:
        return ""
    findings = min(shown, sum(finding is not None for _, finding in figures.chosen()))
    held = f"all {count(findings, 'finding')}"
    if findings < summary.findings:
        held = f"the {findings:,} most urgent of {summary.findings:,} findings"
    if others := summary.attempts - summary.findings:
        held += f", and {shown - findings:,} of the {others:,} other attempts"
    return (
        f"To stay small, this page leaves out {count(summary.attempts - shown, 'conversation')}. It holds {held}. "
        "The figures count every attempt, and the JSON Lines report lists them all."
    )
