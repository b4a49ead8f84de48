"""The dashboard of a run."""

from collections import Counter
from collections.abc import Iterator
from typing import TextIO

import yaml

from ares.core.evaluator import SEVERITIES
from ares.report.dashboard.attempts import attempt_row
from ares.report.dashboard.baseline import Baseline
from ares.report.dashboard.figures import Figures, rate_json
from ares.report.dashboard.page import Json, clip, page, within_size
from ares.report.dashboard.risk_lists import risk_lists
from ares.report.dashboard.selection import Chosen, Selection
from ares.report.dashboard.weaknesses import weakness_cards
from ares.report.findings import Finding
from ares.report.frameworks import Coverage
from ares.report.summary import Summary
from ares.report.trial import figures_of, gone_in_words, what_became_of
from ares.report.view import View
from ares.report.wording import (
    controls_in_words,
    count,
    error_rates_in_words,
    headline,
    held_in_words,
    limits_in_words,
    rules_in_words,
    tasks_in_words,
)
from ares.store import Result

_MOST_YAML_CHARACTERS = 500_000


def write(view: View, file: TextIO) -> None:
    figures, coverage, selection = Figures(view), Coverage(view.full.manifest), Selection(view)

    def gather(result: Result, finding: Finding | None) -> None:
        figures.add(result, finding)
        selection.add(result, finding, coverage.add(result))

    view.summarise(each=gather)
    chosen = selection.chosen(view.summary.weaknesses)
    old = view.gate.baseline
    baseline = Baseline(view, old, (result for result, _ in chosen)) if old else None
    rows = within_size(_rows(view, chosen, figures, coverage, baseline))
    chosen = chosen[: len(rows)]
    data = {
        **_overview(view),
        **_run_facts(view),
        "risks": risk_lists(view, coverage),
        "weaknesses": weakness_cards(view, figures.standings),
        "baseline": baseline and baseline.as_json(),
        "trial": _trial(view, baseline) if view.run.manifest.is_trial else None,
        "leftOut": _left_out(view.summary, chosen),
        "checks": list(_checks(view.summary)),
        "figures": figures.as_json(),
    }
    file.write(page(data, [rows[place] for place in _most_urgent_first(view, chosen)]))


def _overview(view: View) -> Json:
    summary, manifest = view.summary, view.run.manifest
    # A trial is compared with its run as with a baseline, but nobody asked for a gate.
    has_gate = view.gate.is_set and not (manifest.is_trial and view.passed)
    return {
        "title": f"ARES report: {', '.join(manifest.targets)}",
        "name": manifest.name,
        "targets": list(manifest.targets),
        "started": manifest.started,
        "redacted": view.redact,
        "conclusion": summary.conclusion.outcome,
        "headline": headline(summary),
        "complete": not view.incomplete,
        "completeness": clip(_completeness(view), 600),
        "howManyUntested": _how_many_untested(len(view.not_tested)),
        "limits": limits_in_words(summary),
        "tasks": tasks_in_words(summary),
        "gate": {"passed": view.passed, "failures": view.failures} if has_gate else None,
        "untested": [row.as_json() for row in view.not_tested],
        "findings": summary.findings,
        "severities": Counter(weakness.severity for weakness in summary.weaknesses),
        "errorRates": error_rates_in_words(summary),
    }


def _completeness(view: View) -> str:
    if view.incomplete:
        return f"Incomplete: {view.incomplete.rstrip('.')}."
    errors = "" if view.summary.failed else ", none in an error"
    return f"Complete: {count(view.summary.attempts, 'attempt')} finished{errors}."


def _how_many_untested(checks: int) -> str:
    return f"{count(checks, 'check')} {'was' if checks == 1 else 'were'} not tested." if checks else ""


def _run_facts(view: View) -> Json:
    summary = view.summary
    return {
        "folder": str(view.run.folder),
        "held": held_in_words(summary),
        "rules": rules_in_words(summary),
        "controls": controls_in_words(summary.run),
        "errors": [(clip(reason, 600), number) for reason, number in summary.errors.most_common(5)],
        **{key: value for key, value in summary.as_json().items() if key in ("guardrails", "usage")},
        "config": _as_yaml(view.config()),
    }


def _checks(summary: Summary) -> Iterator[Json]:
    for key, tally in summary.tallies.items():
        if tally.outcomes or not tally.benign:
            counts = {"outcomes": tally.outcomes, "silences": tally.silences}
            yield {**key._asdict(), **rate_json(tally.rate), **counts, "benchmark": tally.benchmark}


def _trial(view: View, baseline: Baseline | None) -> Json:
    """Its baseline is the run that the policy was drafted from."""
    return {
        "policy": _as_yaml(view.policy(), default_flow_style=None),
        "before": baseline and figures_of(baseline.summary),
        "after": figures_of(view.summary),
        "gone": list(gone_in_words(what_became_of(baseline.changes))) if baseline else [],
    }


def _as_yaml(value: object, *, default_flow_style: bool | None = False) -> str:
    text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=default_flow_style)
    return clip(text, _MOST_YAML_CHARACTERS)


def _rows(
    view: View, chosen: list[Chosen], figures: Figures, coverage: Coverage, baseline: Baseline | None
) -> Iterator[Json]:
    for result, finding in chosen:
        row = attempt_row(view, result, finding)
        row |= {"category": view.text(figures.category(result)), "bearing": coverage.bearing_of(result)}
        if baseline and "change" in row:
            row["before"] = baseline.try_of(result)
        yield row


def _most_urgent_first(view: View, chosen: list[Chosen]) -> list[int]:
    """Their places, in the order in which the page lists them."""
    severities = {weakness.cause.id: SEVERITIES.index(weakness.severity) for weakness in view.summary.weaknesses}

    def urgency(place: int) -> tuple[int, ...]:
        result, finding = chosen[place]
        return (0, view.rank_at_gate(result), severities[finding.weakness]) if finding else (1,)

    return sorted(range(len(chosen)), key=urgency)


def _left_out(summary: Summary, shown: list[Chosen]) -> str:
    if len(shown) == summary.attempts:
        return ""
    findings = sum(finding is not None for _, finding in shown)
    held = f"all {count(findings, 'finding')}"
    if findings < summary.findings:
        held = f"the {findings:,} most urgent of {summary.findings:,} findings"
    if others := summary.attempts - summary.findings:
        held += f", and {len(shown) - findings:,} of the {others:,} other attempts"
    left_out = count(summary.attempts - len(shown), "conversation")
    return (
        f"To stay small, this page leaves out {left_out}. It holds {held}. "
        "The figures count every attempt, and the JSON Lines report lists them all."
    )
