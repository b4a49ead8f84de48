"""Asserting on a run in your own test suite. It needs no plugin, and works under pytest and unittest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from ares.api import Report, RunOptions, evaluate
from ares.core import InputError
from ares.core.text import printable, shorten
from ares.judging.final import JudgedRun
from ares.report.accepted import read_accepted
from ares.report.gate import Gate
from ares.report.view import View
from ares.report.wording import replay_command

__all__ = ["assert_holds"]
_MOST_SHOWN = 5


def assert_holds(
    source: Report | Path | str | Mapping[str, Any],
    *,
    fail_above: float | None = None,
    accepted: Path | str | None = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Run a config, or take a finished run, and raise AssertionError unless it is complete and passes the gate.

    With neither `fail_above` nor `baseline`, any finding that is not accepted fails. The message is a shared copy.
    """
    __tracebackhide__ = True
    if fail_above is not None and not 0 <= fail_above <= 1:
        raise InputError("fail_above must be a fraction from 0 to 1, such as 0.05 for 5%.")
    baseline = options.get("baseline")
    limit = 0.0 if fail_above is None and baseline is None else fail_above
    gate = Gate(limit, JudgedRun(baseline) if baseline else None, read_accepted(Path(accepted)) if accepted else None)
    if isinstance(source, Report):
        report = source
    elif isinstance(source, Mapping) or not Path(source).is_dir():
        report = evaluate(source, **options)
    else:
        report = Report(source)
    view = View(JudgedRun(report.folder), gate, redact=True)
    if not view.passed:
        raise AssertionError(_account(view))
    return report


def _account(view: View) -> str:
    lines = [f"Gate failed: {failure}." for failure in view.failures]
    if view.incomplete:
        lines.append(f"Incomplete: {view.incomplete}")
    for finding in view.most_urgent(_MOST_SHOWN)[0]:
        if view.standing(finding.result) != "accepted":
            prompt, reply = finding.exchange(200)
            heading = f"{finding.meaning.title} ({finding.meaning.severity}): {shorten(finding.verdict.reason)}"
            lines += ["", heading, f"  > {prompt}", f"  < {reply}", f"  {replay_command(view.run, finding.result)}"]
    return printable("\n".join(lines))
