"""`ares show-report`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from ares.cli import exits
from ares.core import InputError
from ares.report.rows import rows_of
from ares.report.summary import Summary
from ares.report.terminal import print_summary
from ares.store import Run
from ares.store.folders import newest_run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="CONFIG|RUN", help="a run's folder, or a config")
    parser.add_argument("--format", choices=["table", "json", "jsonl"], default="table")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")


def run(args: Namespace) -> int:
    stored = open_run(args.source)
    with args.output.open("w", encoding="utf-8") if args.output else nullcontext(sys.stdout) as file:
        if args.format == "jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows_of(stored))
        elif args.format == "json":
            print(json.dumps(Summary(stored).as_json()), file=file)
        else:
            print_summary(Summary(stored), file)
    return exits.OK


def open_run(source: Path) -> Run:
    """A run's folder, or a config's newest run."""
    if source.is_dir() or source.suffix == ".sqlite" or not (source.suffix or source.exists()):
        return Run(source)
    from ares.config.load import Config

    config = Config(source)
    newest = newest_run(config.intents.report_path(), str(config.path))
    if newest is None:
        raise InputError("this config has no run yet. Start one with `ares evaluate`.", source)
    return newest
