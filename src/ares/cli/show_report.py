"""`ares show-report`."""

import io
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ares.cli import exits
from ares.cli.console import say_as_is
from ares.cli.reporting import REDACT_HELP, add_gate_arguments, gate_failed, gate_of, open_run, show_dashboard
from ares.core import InputError
from ares.files.frameworks import NAMES
from ares.report import formats
from ares.report.view import View


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="CONFIG|RUN", help="a run's folder, or a config")
    add("--format", choices=formats.FORMATS, help="default: table")
    add("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")
    add("--dashboard", action="store_true", help="write dashboard.html in the run's folder, and open it")
    add(
        "--redact",
        action=BooleanOptionalAction,
        help=f"{REDACT_HELP} (default: only in {', '.join(formats.REDACTED_BY_DEFAULT)})",
    )
    add(
        "--omit-accepted", action="store_true", help="leave accepted findings out of SARIF; GitHub ignores suppressions"
    )
    add("--framework", choices=NAMES, help="add the run's coverage under this risk list")
    add_gate_arguments(parser)


def run(args: Namespace) -> int:
    redact = args.format in formats.REDACTED_BY_DEFAULT if args.redact is None else args.redact
    if args.framework and args.format not in (None, "table", "json", "markdown", "html"):
        raise InputError(f"{args.format} has no place for --framework. Use table, json, markdown or html.")
    stored = open_run(args.source)
    view = View(
        stored, gate_of(args, stored.folder), redact=redact, omit_accepted=args.omit_accepted, framework=args.framework
    )
    format, output = args.format, args.output
    if args.dashboard and output and format in (None, "html"):
        show_dashboard(view, output)
    else:
        if args.dashboard:
            show_dashboard(view)
        if output:
            formats.save(view, format or "table", output)
        else:
            if format not in (None, "table") and isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8")  # a file's format does not depend on the console
            formats.write(view, format or "table", sys.stdout)
    if not view.gate.is_set or view.passed:
        return exits.OK
    if gate_failed(view):
        return exits.GATE_FAILED
    say_as_is(f"Incomplete, so the gate cannot pass: {view.incomplete}")
    return exits.INCOMPLETE
