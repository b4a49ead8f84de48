"""`ares compare`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ares.cli import exits
from ares.cli.reporting import add_redact_argument, open_run
from ares.report.compare import Comparison


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_RUN", help="the earlier run's folder")
    parser.add_argument("new", type=Path, metavar="NEW_RUN", help="the later run's folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_redact_argument(parser)


def run(args: Namespace) -> int:
    new = open_run(args.new)
    comparison = Comparison(open_run(args.old, new.folder), new, redact=args.redact)
    print(json.dumps(comparison.as_json()) if args.json else comparison)
    return exits.OK
