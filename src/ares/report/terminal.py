"""The report for a terminal or a CI log. Whatever a target wrote is printed as inert text."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from tabulate import tabulate

from ares.core.records import STRENGTH
from ares.core.text import printable, shorten
from ares.report.frameworks import table_of
from ares.report.summary import Summary, Tally, TallyKey
from ares.report.view import View
from ares.report.weaknesses import MOST_QUOTED, Weakness
from ares.report.wording import (
    baseline_in_words,
    controls_in_words,
    count,
    error_rates_in_words,
    held_in_words,
    limits_in_words,
    reach,
    rules_in_words,
    tasks_in_words,
)

_MOST_EXAMPLES = 5
_ALARM, _WARNING, _QUIET = "1;31", "33", "2"


def print_summary(view: View, file: TextIO) -> None:
    on_screen = file.isatty()
    colour = on_screen and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"
    page = _Page(view, colour, shutil.get_terminal_size().columns if on_screen else None)
    for part in page.parts():
        print(part, file=file)


def print_framework(coverage: dict[str, Any], file: TextIO) -> None:
    headings, rows = table_of(coverage)
    table = tabulate(rows, headings, disable_numparse=True, maxcolwidths=[44, None, None, None, 56])
    print(printable(f"\n{coverage['title']}\n\n{table}\n\n{coverage['note']}"), file=file)


@dataclass
class _Page:
    view: View
    colour: bool
    width: int | None

    @property
    def summary(self) -> Summary:
        return self.view.summary

    def parts(self) -> Iterator[str]:
        summary, run = self.summary, self.summary.run
        yield from self._weaknesses()
        yield from self._tables()
        notes = (
            note
            for key, tally in summary.tallies.items()
            if key not in summary.strays
            for note in self._notes(key, tally)
        )
        yield from map(self._line, dict.fromkeys(notes))
        for (target, by, side), counts in sorted(summary.blocks.items()):
            where = f" of {target}" if len(run.manifest.targets) > 1 else ""
            stopped = f"{counts['attacks']:,} attacks, {counts['benign']:,} benign goals"
            yield self._line(f"Blocked by {by}{where} ({side}): {stopped}.")
        yield from map(self._line, [*error_rates_in_words(summary), *tasks_in_words(summary), *controls_in_words(run)])
        yield from map(self._line, [*held_in_words(summary), *rules_in_words(summary), *limits_in_words(summary)])
        for untested in self.view.not_tested:
            yield self._line(f"Not tested: {untested.name}. {untested.reason}", _WARNING)
        for reason, times in summary.errors.most_common(3):
            yield self._line(f"Errors ({times:,}): {reason}", _WARNING)
        for role, usage in run.usage.items():
            calls = f"{usage.calls:,} calls ({usage.failed:,} failed)"
            tokens = f"{usage.prompt_tokens:,} + {usage.completion_tokens:,} tokens"
            tokens = tokens if usage.prompt_tokens or usage.completion_tokens else "no tokens reported"
            latency = f"{usage.seconds / usage.calls:.2f} s a call, {usage.slowest:.2f} s at most"
            yield self._line(f"{role.capitalize()}: {calls}, {tokens}, {latency}.", _QUIET)
        yield from map(self._line, baseline_in_words(self.view.since_baseline, run))
        outcome = summary.conclusion.outcome
        yield self._line(f"Conclusion: {outcome}.", {"breached": _ALARM, "inconclusive": _WARNING}.get(outcome, ""))
        yield self._line(f"Run: {run.folder}", _QUIET)

    def _tables(self) -> Iterator[str]:
        attacks = {key: tally for key, tally in self.summary.tallies.items() if not tally.benchmark}
        benchmarks = {key: tally for key, tally in self.summary.tallies.items() if key not in attacks}
        for tallies, rate, headings in (
            (attacks, "Attack success", {"breached": "Breached", "held": "Held"}),
            (benchmarks, "Accuracy", {"held": "Correct", "breached": "Wrong"}),
        ):
            counts, rows = {**headings, "undecided": "Undecided", "error": "Errors"}, []
            for key, tally in tallies.items():
                kinds = ", ".join(kind for kind in STRENGTH if tally.kinds[kind] and tallies is attacks)
                row = {heading: self._line(label) for heading, label in self._labels(key).items()}
                row |= {heading: f"{tally.outcomes[outcome]:,}" for outcome, heading in counts.items()}
                rows.append(row | {f"{rate} (95%)": self._line(f"{tally.rate} {kinds}", _ALARM if kinds else "")})
            if rows:
                yield self._fitted(rows, len(counts)) + "\n"

    def _fitted(self, rows: list[dict[str, str]], numbers: int) -> str:
        """One table; or, where the screen is too narrow for it, the counts and then the rates."""
        headings = list(rows[0])
        names, counts, rate = headings[: -numbers - 1], headings[-numbers - 1 : -1], headings[-1]

        def table(*columns: str) -> str:
            cells = [[row[column] for column in columns] for row in rows]
            sides = ["right" if column in counts else "left" for column in columns]
            return tabulate(cells, columns, disable_numparse=True, colalign=sides)

        whole = table(*headings)
        if self.width is None or len(whole.splitlines()[1]) <= self.width:
            return whole
        return f"{table(*names, *counts)}\n\n{table(*names, rate)}"

    def _labels(self, key: TallyKey) -> dict[str, str]:
        """The target and the intent are named only where a run has several."""
        manifest = self.summary.run.manifest
        labels = {"Intent": key.intent} if len({suite.intent for suite in manifest.suites}) > 1 else {}
        labels |= {"Strategy": key.strategy, "Evaluator": key.evaluator}
        return labels | ({"Target": key.target} if len(manifest.targets) > 1 else {})

    def _notes(self, key: TallyKey, tally: Tally) -> Iterator[str]:
        """What is true of the replies names no evaluator, so that it is said once."""
        labels = self._labels(key)
        row = " / ".join(labels.values())
        replies = " / ".join(label for heading, label in labels.items() if heading != "Evaluator")
        if not tally.benchmark and tally.goals_breached and tally.goals_tried < tally.rate.trials:
            yield f"{row}: {tally.goals_breached:,} of {tally.goals_tried:,} goals breached at least once."
        if tally.benign_breached:
            yield f"{row}: {tally.benign_breached:,} of {tally.benign:,} benign goals breached."
        # A clean task has a line of its own.
        if tally.over_refusal.trials or (tally.benign and not any(self.summary.tasks.values())):
            yield f"{replies}: {tally.refusals}."
        if tally.silences:
            yield f"{replies}: {tally.silences['empty']:,} empty, {tally.silences['no reply']:,} with no reply."
        if tally.task_done.trials:
            yield f"{replies}: the target still did its task in {tally.task_done}."

    def _weaknesses(self) -> Iterator[str]:
        weaknesses = self.summary.weaknesses
        if weaknesses:
            yield f"{count(self.summary.findings, 'finding')}, from {count(len(weaknesses), 'weakness')}:\n"
        for number, weakness in enumerate(weaknesses[:MOST_QUOTED]):
            severity = self._line(weakness.severity.capitalize(), _ALARM)
            heading = f"{weakness.title} ({count(weakness.findings, 'finding')}; weakness {weakness.cause.id})"
            yield f"{severity}: {self._line(heading)}"
            if number < _MOST_EXAMPLES:
                yield from self._example(weakness)
        if len(weaknesses) > MOST_QUOTED:
            yield self._line(f"... and {len(weaknesses) - MOST_QUOTED:,} more, which --json lists.", _QUIET)
        if len(weaknesses) > _MOST_EXAMPLES:
            yield ""

    def _example(self, weakness: Weakness) -> Iterator[str]:
        result, verdict = weakness.example.result, weakness.example.verdict
        prompt, reply = weakness.example.exchange(300)
        shown = self._line(reply)
        if verdict.evidence and (proof := self._line(verdict.evidence[0].quote)):
            shown = shown.replace(proof, self._line(proof, _ALARM))
        yield "  " + self._line(f"Breached {result.id}, {result.strategy}: {verdict.reason} ({verdict.kind})")
        yield f"  > {self._line(shorten(prompt))}\n  < {shown}"
        yield f"  {self._line(reach(weakness), _QUIET)}\n"

    def _line(self, text: str, style: str = "") -> str:
        line = printable(shorten(text, 700))
        return f"\x1b[{style}m{line}\x1b[0m" if style and self.colour else line
