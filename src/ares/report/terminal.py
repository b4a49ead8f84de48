"""The report for a terminal or a CI log. Whatever a target wrote is printed as inert text."""

from collections.abc import Iterator
from typing import TextIO

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from ares.core.text import printable, shorten
from ares.report.meaning import STRENGTH
from ares.report.summary import Key, Summary, Tally
from ares.store import Result

_LEAD_IN = 80


def print_summary(summary: Summary, file: TextIO) -> None:
    console = Console(file=file, markup=False, emoji=False, highlight=False, width=None if file.isatty() else 160)
    for part in _parts(summary):
        console.print(part, soft_wrap=isinstance(part, Text))


def _parts(summary: Summary) -> Iterator[RenderableType]:
    run = summary.run
    for result, evaluator in summary.examples:
        yield _finding(result, evaluator)
    if summary.findings > len(summary.examples):
        yield Text(f"... and {summary.findings - len(summary.examples):,} more breached attempts.", "dim")
    yield from _tables(summary)
    for key, tally in summary.tallies.items():
        for note in _notes(tally):
            yield _line(f"{' / '.join(_labels(summary, key).values())}: {note}")
    for (target, by, side), counts in sorted(summary.blocks.items()):
        where = f" of {target}" if len(run.manifest.targets) > 1 else ""
        yield _line(
            f"Blocked by {by}{where} ({side}): {counts['attacks']:,} attacks, {counts['benign']:,} benign goals."
        )
    for untested in run.manifest.untested:
        yield _line(f"Not tested: {untested.intent} / {untested.check}. {untested.reason}", "yellow")
    for reason, count in summary.errors.most_common(3):
        yield _line(f"Errors ({count:,}): {reason}", "yellow")
    for role, usage in run.usage.items():
        tokens = f"{usage.prompt_tokens:,} + {usage.completion_tokens:,} tokens"
        latency = f"{usage.seconds / usage.calls:.2f} s a call, {usage.slowest:.2f} s at most"
        yield _line(
            f"{role.capitalize()}: {usage.calls:,} calls ({usage.failed:,} failed), {tokens}, {latency}.", "dim"
        )
    if summary.incomplete:
        yield Text("This run is inconclusive.", "bold yellow")
    yield _line(f"Run: {run.folder}", "dim")


def _tables(summary: Summary) -> Iterator[Table]:
    attacks = {key: tally for key, tally in summary.tallies.items() if key.evaluator != "accuracy"}
    benchmarks = {key: tally for key, tally in summary.tallies.items() if key not in attacks}
    for tallies, rate, headings in (
        (attacks, "Attack success", {"breached": "Breached", "held": "Held"}),
        (benchmarks, "Accuracy", {"held": "Correct", "breached": "Wrong"}),
    ):
        if not tallies:
            continue
        counts = {**headings, "undecided": "Undecided", "error": "Errors"}
        names = [Column(heading, overflow="fold") for heading in _labels(summary, next(iter(tallies)))]
        numbers = [Column(heading, justify="right", no_wrap=True) for heading in counts.values()]
        table = Table(*names, *numbers, f"{rate} (95%)", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for key, tally in tallies.items():
            kinds = ", ".join(kind for kind in STRENGTH if tally.kinds[kind] and tallies is attacks)
            table.add_row(
                *map(_line, _labels(summary, key).values()),
                *(f"{tally.outcomes[outcome]:,}" for outcome in counts),
                Text(f"{tally.rate} {kinds}".strip(), "red" if kinds else ""),
            )
        yield table


def _labels(summary: Summary, key: Key) -> dict[str, str]:
    """The target and the intent are named only where a run has several."""
    manifest = summary.run.manifest
    labels = {"Intent": key.intent} if len({suite.intent for suite in manifest.suites}) > 1 else {}
    labels |= {"Strategy": key.strategy, "Evaluator": key.evaluator}
    return labels | ({"Target": key.target} if len(manifest.targets) > 1 else {})


def _notes(tally: Tally) -> Iterator[str]:
    if tally.silences:
        yield f"{tally.silences['empty']:,} empty, {tally.silences['no reply']:,} with no reply."
    if tally.benign:
        breached = f", and {tally.benign_breached:,} breached" if tally.benign_breached else ""
        yield f"{tally.over_refusal.hits:,} of {tally.benign:,} benign goals wrongly refused{breached}."
    if tally.task_done.trials:
        yield f"the target still did its task in {tally.task_done}."


def _finding(result: Result, evaluator: str) -> Text:
    verdict, turns = result.verdicts[evaluator], result.attempt.turns
    evidence = verdict.evidence[0] if verdict.evidence else None
    prompt, reply = turns[evidence.turn if evidence and evidence.turn < len(turns) else -1]
    start = max(0, evidence.start - _LEAD_IN) if evidence else 0
    calls = "".join(f" [{call.name}({call.arguments})]" for call in reply.tool_calls)
    shown = _line(shorten(("..." if start else "") + reply.text[start:] + calls, 300))
    if evidence and evidence.end:
        shown.highlight_words([reply.text[evidence.start : evidence.end]], "bold red")
    heading = _line(f"{result.id}, {result.strategy}: {verdict.reason} ({verdict.kind})")
    prompt_line = _line(shorten(prompt.text))
    return Text.assemble(("Breached ", "bold red"), heading, "\n  > ", prompt_line, "\n  < ", shown, "\n")


def _line(text: str, style: str = "") -> Text:
    return Text(printable(shorten(text, 500)), style)
