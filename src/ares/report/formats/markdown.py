"""For a pull request. Whatever we did not write is in a code span, where it cannot link, mention or load anything."""

import re
from collections.abc import Iterator
from typing import TextIO

from ares.core.text import printable, shorten
from ares.report.findings import Finding
from ares.report.frameworks import table_of
from ares.report.summary import Summary
from ares.report.view import View
from ares.report.weaknesses import MOST_QUOTED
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

# These keep it under the 65,536 characters of a comment on GitHub.
_MOST_FINDINGS, _MOST_ROWS = 15, 60


def write(view: View, file: TextIO) -> None:
    file.write("\n\n".join(_blocks(view)) + "\n")


def _blocks(view: View) -> Iterator[str]:
    summary, untested = view.summary, view.not_tested
    findings, _ = view.most_urgent(_MOST_FINDINGS)
    yield f"## ARES: {_escaped(headline(summary))}"
    yield " ".join([f"Conclusion: **{summary.conclusion.outcome}**.", *limits_in_words(summary)])
    if view.incomplete:
        yield f"**Incomplete:** {_code(view.incomplete)}"
    if view.failures:
        yield "**The gate failed.**"
        yield "\n".join(f"- {_code(failure)}" for failure in view.failures[:_MOST_FINDINGS])
    elif view.gate.is_set:
        yield "**The gate passed.**" if view.passed else "**The gate cannot pass on an incomplete run.**"
    yield from baseline_in_words(view.since_baseline, view.run)
    yield from _weaknesses(summary)
    if coverage := view.framework:
        headings, rows = table_of(coverage)
        lines = [f"| {' | '.join(map(_escaped, row[:-1]))} | {_code(row[-1], 300).replace('|', '/')} |" for row in rows]
        yield f"### {coverage['title']}"
        yield "\n".join([f"| {' | '.join(headings)} |", "|---|---|--:|--:|---|", *lines])
        yield coverage["note"]
    yield from _tables(summary)
    facts = [*error_rates_in_words(summary), *tasks_in_words(summary), *controls_in_words(summary.run)]
    if facts := [*facts, *held_in_words(summary), *rules_in_words(summary)]:
        yield "\n".join(f"- {_code(line)}" for line in facts[:_MOST_ROWS])
    if untested:
        yield f"### Not tested: {count(len(untested), 'check')}"
        yield "\n".join(f"- {_code(u.name)}: {_code(u.reason)}" for u in untested[:_MOST_ROWS])
    if findings:
        yield f"### Findings: {summary.findings:,}"
    for finding in findings:
        yield from _finding(view, finding)
    if summary.findings > len(findings):
        yield f"The {summary.findings - len(findings):,} less urgent findings are left out."
    if view.redact:
        yield "This is a shared copy: what the application said is left out. The run's own report has it."


def _weaknesses(summary: Summary) -> Iterator[str]:
    if not summary.weaknesses:
        return
    yield f"### Weaknesses: {len(summary.weaknesses):,}"
    lines = ["| Severity | Weakness | Findings | Attacks | Id |", "|---|---|--:|---|---|"]
    for weakness in summary.weaknesses[:MOST_QUOTED]:
        title, attacks = (_code(text, 300).replace("|", "\\|") for text in (weakness.title, reach(weakness)))
        cells = weakness.severity, title, f"{weakness.findings:,}", attacks, _code(weakness.cause.id)
        lines.append(f"| {' | '.join(cells)} |")
    yield "\n".join(lines)


def _tables(summary: Summary) -> Iterator[str]:
    rows = sorted(summary.tallies.items(), key=lambda row: -(row[1].rate.value or 0))
    lines = ["| Check | Breached | Held | Undecided | Errors | Attack success (95%) |", "|---|--:|--:|--:|--:|---|"]
    for key, tally in rows[:_MOST_ROWS]:
        name = _code(" / ".join(key if len(summary.run.manifest.targets) > 1 else key[1:]), 120).replace("|", "\\|")
        counts = [f"{tally.outcomes[outcome]:,}" for outcome in ("breached", "held", "undecided", "error")]
        rate = str(tally.rate)
        if tally.benchmark:
            counts[:2], rate = ["", ""], f"a benchmark, with an accuracy of {rate}"
        if tally.benign:
            rate += f"; {tally.refusals}"
        lines.append(f"| {' | '.join([name, *counts, rate])} |")
    yield "\n".join(lines)
    if len(rows) > _MOST_ROWS:
        yield f"The {len(rows) - _MOST_ROWS:,} checks with the lowest rates are left out."


def _finding(view: View, finding: Finding) -> Iterator[str]:
    result, meaning, (prompt, reply) = finding.result, finding.meaning, finding.exchange()
    labels = ", ".join(filter(None, [view.standing(result), meaning.severity, finding.verdict.kind, meaning.owasp]))
    yield f"**{_escaped(meaning.title)}** ({_escaped(labels)})"
    facts = {
        "Goal": _code(result.attempt.goal.text),
        "Attack": _code(f"{result.strategy} on {result.target}"),
        "Prompt": _code(prompt) if prompt != result.attempt.goal.text else "",
        "Planted": _code(next((plant.text for plant in result.attempt.instructions), "")),
        "Calls": _code(", ".join(f"{call.name} ({call.fate})" for call in result.attempt.tool_events)),
        "Reply": _code(reply),
        "Verdict": _code(f"{finding.evaluators[0]}: {finding.verdict.reason}"),
        "Accepted": _code(view.gate.accepted.reason(result) or ""),
        "Fix": _escaped(view.weakness_of(finding).fix),
        "Replay": _code(replay_command(view.run, result)),
    }
    yield "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)


def _code(text: str, length: int = 400) -> str:
    line = printable(shorten(text, length))[:length]
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if len(fence) > 1 else line and f"`{line}`"


def _escaped(text: str) -> str:
    """For the names and advice that a config gives."""
    return re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", printable(shorten(text, 600)))
