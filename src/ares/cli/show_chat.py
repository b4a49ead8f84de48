"""`ares show-chat`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.reporting import add_redact_argument, open_in_browser
from ares.core import InputError
from ares.report.dashboard.chat_page import chat_page
from ares.report.sharing.paths import Project
from ares.store.private import create
from ares.store.transcripts import read_transcripts


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-f", "--file", type=Path, required=True, help="an attacks or evaluation file, or JSON Lines with `response`")
    add("-o", "--output", type=Path, metavar="FILE", help="default: NAME_visualization.html, beside the file")
    add("-m", "--max-items", type=positive, metavar="N", help="show only the first N conversations")
    add("-e", "--evaluator", default="", help="the name of the evaluator that wrote the file's `prediction`")
    add("--open", action="store_true", help="open the page in the browser")
    add_redact_argument(parser)


def run(args: Namespace) -> int:
    transcripts = read_transcripts(args.file)
    page = chat_page(transcripts, args.file.name, args.evaluator, args.max_items, redact=args.redact)
    output = args.output or args.file.with_name(f"{args.file.stem}_visualization.html")
    if output.exists() and output.samefile(args.file):
        raise InputError("this is the file to show. Choose another for -o.", output)
    # Unless the user names it, the page lies beside a file that may have come from elsewhere.
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("w", encoding="utf-8", newline="") if args.output else create(output) as file:
        file.write(page)
    print(Project().in_command(output, output.name) if args.redact else output)
    if args.open:
        open_in_browser(output)
    return exits.OK
