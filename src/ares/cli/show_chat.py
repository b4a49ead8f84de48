"""`ares show-chat`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ares.cli import exits
from ares.cli.arguments import positive
from ares.cli.reporting import add_redact_argument, open_in_browser
from ares.core import InputError
from ares.judging.final import JudgedRun
from ares.report.dashboard.chat_page import chat_page, chat_page_of_run
from ares.report.sharing.paths import Project
from ares.report.view import View
from ares.store.private import create
from ares.store.schema import FILE_NAME
from ares.store.transcripts import read_transcripts

_SOURCES = "a run's folder, an attacks or evaluation file, or JSON Lines with `response`"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-f", "--file", type=Path, required=True, help=_SOURCES)
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="default: NAME_visualization.html, beside the file",
    )
    add("-m", "--max-items", type=positive, metavar="N", help="show only the first N conversations")
    add("-e", "--evaluator", default="", help="the name of the evaluator that wrote the file's `prediction`")
    add("--open", action="store_true", help="open the page in the browser")
    add_redact_argument(parser)


def run(args: Namespace) -> int:
    if args.file.is_dir() or args.file.name == FILE_NAME:
        view = View(JudgedRun(args.file), redact=args.redact)
        page, source = chat_page_of_run(view, args.max_items), view.full.folder / FILE_NAME
    else:
        transcripts, source = read_transcripts(args.file), args.file
        page = chat_page(transcripts, source.name, args.evaluator, args.max_items, redact=args.redact)
    output = args.output or source.with_name(f"{source.stem}_visualization.html")
    if output.exists() and output.samefile(source):
        raise InputError("this is the file to show. Choose another for -o.", output)
    # Unless the user names it, the page lies beside a file that may have come from elsewhere.
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("w", encoding="utf-8", newline="") if args.output else create(output) as file:
        file.write(page)
    print(Project().in_command(output, output.name) if args.redact else output)
    if args.open:
        open_in_browser(output)
    return exits.OK
