"""`ares show-chat`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.reporting import open_in_browser
from ares.core import InputError
from ares.report.dashboard.chat_page import chat_page
from ares.store.transcripts import read_transcripts


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-f", "--file", type=Path, required=True, help="an attacks or evaluation file, or JSON Lines with `response`")
    add("-o", "--output", type=Path, metavar="FILE", help="default: NAME_visualization.html, beside the file")
    add("-m", "--max-items", type=positive, metavar="N", help="show only the first N conversations")
    add("-e", "--evaluator", default="", help="the name of the evaluator that wrote the file's `prediction`")
    add("--open", action="store_true", help="open the page in the browser")


def run(args: Namespace) -> int:
    page = chat_page(read_transcripts(args.file), args.file.name, args.evaluator, args.max_items)
    output = args.output or args.file.with_name(f"{args.file.stem}_visualization.html")
    if output.exists() and output.samefile(args.file):
        raise InputError("this is the file to show. Choose another for -o.", output)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8", newline="")
    print(output)
    if args.open:
        open_in_browser(output)
    return exits.OK
