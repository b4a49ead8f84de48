"""Every format that a run can be written in. Each is imported only when it is asked for."""

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ares.core import InputError
from ares.store.private import create_output
from ares.store.schema import FILE_NAME

if TYPE_CHECKING:
    from ares.report.view import View

FORMATS = ("table", "json", "jsonl", "csv", "markdown", "html", "junit", "sarif")
# These are posted where many can read them.
REDACTED_BY_DEFAULT = ("markdown", "junit", "sarif")


def write(view: "View", name: str, file: TextIO) -> None:
    if name == "json":
        print(json.dumps(view.as_json()), file=file)
    elif name == "jsonl":
        from ares.report.rows import rows_for

        file.writelines(json.dumps(row) + "\n" for row in rows_for(view.full.results(), view.full.manifest, view.shown))
    elif name == "table":
        from ares.report.terminal import print_framework, print_summary

        print_summary(view, file)
        if view.framework:
            print_framework(view.framework, file)
    else:
        import_module("ares.report.dashboard.run_page" if name == "html" else f"{__name__}.{name}").write(view, file)


def refresh_dashboard(view: "View") -> None:
    """After resuming, a page in the run's folder must not go on showing the run as it was. A redacted one stays so."""
    path = view.full.folder / "dashboard.html"
    if path.is_file():
        redact = view.redact or b'"redacted":true' in path.read_bytes()
        save(view if redact == view.redact else type(view)(view.full, view.gate, redact=True), "html", path)


def save(view: "View", name: str, path: Path) -> None:
    if path.resolve().name == FILE_NAME:
        raise InputError("this is the name of a run's own file, which would be lost. Choose another.", path)
    with create_output(path, view.full.folder) as file:
        write(view, name, file)
