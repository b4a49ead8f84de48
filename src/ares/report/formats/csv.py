"""For a spreadsheet: one row for each attempt and evaluator, and one for each check that was not tested."""

import csv
import re
from typing import TextIO

from ares.core.text import fold, printable
from ares.report.rows import rows_for
from ares.report.view import View

_COLUMNS = (
    *("id", "target", "intent", "goal", "strategy", "variant", "repeat", "evaluator", "outcome", "finding", "standing"),
    *("severity", "kind", "score", "reason", "prompt", "response", "tool_calls", "benign", "refused", "blocked"),
    *("title", "owasp", "atlas", "fix"),
)
# Spreadsheets skip blanks and invisible characters on their way to a formula.
_FORMULA = re.compile(r"\s*[=+@-]|[\t\n]")


def write(view: View, file: TextIO) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for stored in view.full.results():
        result = view.shown(stored)
        calls = [f"{call.name}({call.arguments})" for _, reply in result.attempt.turns for call in reply.tool_calls]
        # An agent's replies hold none: its calls were seen by an environment.
        calls = calls or [call.written for call in result.attempt.tool_events]
        for row in rows_for([stored], view.full.manifest, view.shown):
            row |= {"tool_calls": "\n".join(calls), "standing": view.standing(result) if row["finding"] else ""}
            writer.writerow(_cell(row[column]) for column in _COLUMNS)
    for check in view.not_tested:
        row = {"intent": check.intent, "strategy": check.what, "outcome": "not tested", "reason": check.reason}
        writer.writerow(_cell(row.get(column)) for column in _COLUMNS)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value.replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(fold(text)) else text
