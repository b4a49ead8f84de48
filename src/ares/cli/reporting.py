"""What the commands that report on a run share: finding it, its gate, and its dashboard."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from ares.cli.arguments import fraction
from ares.cli.console import on_screen, say_as_is
from ares.core import InputError
from ares.judging.final import JudgedRun
from ares.report import formats
from ares.report.accepted import read_accepted
from ares.report.gate import Gate
from ares.report.view import View
from ares.store.folders import newest_run
from ares.store.trust import trust_in

REDACT_HELP = "make a copy to share: leave out what the application said, values of settings, and paths"


def open_run(source: Path, other_than: Path | None = None, *, as_baseline: bool = False) -> JudgedRun:
    """A run's folder, or a config's newest run. `other_than` is the one that it is to be compared with."""
    if source.is_dir() or source.suffix == ".sqlite" or not (source.suffix or source.exists()):
        return JudgedRun(source)
    from ares.config.load import Config

    config = Config(source)
    newest = newest_run(config.intents.report_path(), str(config.path), other_than, as_baseline=as_baseline)
    if newest is None:
        lacking = "no other run to compare with" if other_than else "no run yet"
        advice = "Start one with `ares evaluate`, or name a run's folder."
        raise InputError(f"this config has {lacking} in {config.intents.report_path()}. {advice}", source)
    return JudgedRun(newest)


@contextmanager
def where_it_ran(stored: JudgedRun, args: Namespace) -> Iterator[None]:
    """A run's own config finds its files from the folder that the run was started in."""
    folder, here = Path(stored.manifest.working_folder), Path.cwd()
    own = not args.config and trust_in(stored, args.trust_run).settings and folder.is_dir()
    if not own or folder == here:
        yield
        return
    stored.folder = stored.folder.absolute()
    with chdir(folder):
        yield


def add_gate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the gate").add_argument
    add("--fail-above", type=fraction, metavar="R", help="exit 1 if an attack success rate is above R")
    add("--baseline", type=Path, metavar="RUN", help="exit 1 on a finding that is new since RUN, beyond chance")
    add("--accepted", type=Path, metavar="FILE", help="a YAML list of findings, by id and reason, that fail no gate")


def gate_of(args: Namespace, judged: Path | None = None) -> Gate:
    """`judged` is the folder of the run that is to pass it, if that is there already."""
    baseline = args.baseline and open_run(args.baseline, judged, as_baseline=True)
    return Gate(args.fail_above, baseline, args.accepted and read_accepted(args.accepted))


def add_redact_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--redact", action="store_true", help=REDACT_HELP)


def add_trust_argument(parser: ArgumentParser) -> None:
    purpose = "load the code and settings named in a run that was made elsewhere"
    parser.add_argument("--trust-run", action="store_true", help=purpose)


def gate_failed(view: View) -> bool:
    for failure in view.failures:
        say_as_is(f"Gate failed: {failure}.")
    return bool(view.failures)


def show_dashboard(view: View, path: Path | None = None) -> None:
    path = path or view.full.folder / "dashboard.html"
    formats.save(view, "html", path)
    say_as_is(f"Dashboard: {view.path(path, path.name)}")
    open_in_browser(path)


def open_in_browser(path: Path) -> None:
    """Only for a person at a screen. Elsewhere, a text browser would take over the terminal or hang the job."""
    has_display = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_display and on_screen():
        import webbrowser

        webbrowser.open(path.absolute().as_uri())
