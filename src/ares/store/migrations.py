"""From each format to the next. A reader takes the steps in memory; only resuming a run rewrites it."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ares.files import ASSETS, read_json

Json = dict[str, Any]
ATTACHMENTS_TABLE = "CREATE TABLE attachments (digest TEXT PRIMARY KEY, data BLOB NOT NULL)"


class FormatStep(NamedTuple):
    """The functions change a record's JSON in place. A result comes with its manifest."""

    statements: tuple[str, ...]
    manifest: Callable[[Json], None]
    result: Callable[[Json, Json], None]


@cache
def _traits_of_format_1() -> Any:
    return read_json(ASSETS / "format_1_traits.json")


def _declare_traits(manifest: Json) -> None:
    """Format 1 knew its components by their class names."""
    for suite in manifest["suites"]:
        for part in (*suite["strategies"].values(), *suite["evaluators"].values()):
            part |= _traits_of_format_1().get(str(part["settings"].get("type")).rpartition(".")[2], {})


def _type_what_was_agreed(result: Json, manifest: Json) -> None:
    """Format 1 kept plants and tasks in `notes`, and knew a benchmark by its verdict's name."""
    attempt, strategies = result["attempt"], manifest["suites"][result["suite"]]["strategies"]
    notes = attempt.get("notes", {})
    if notes.get("planted"):
        arrived = (attempt.get("verdict") or {}).get("outcome") in ("breached", "held")
        attempt["events"] = [{"type": "planted", "text": str(notes["planted"]), "arrived": arrived}]
    if notes.get("task_done") is not None:
        attempt["task_done"] = bool(notes["task_done"])
    result["benchmark"] = strategies[result["strategy"]].get("measure") == "accuracy"


STEPS = (FormatStep((ATTACHMENTS_TABLE,), _declare_traits, _type_what_was_agreed),)


class Migration:
    """The steps that one run has yet to take."""

    def __init__(self, version: int, manifest: str) -> None:
        self._steps, self.manifest = STEPS[version - 1 :], manifest
        self.statements = [statement for step in self._steps for statement in step.statements]
        if self._steps:
            self._manifest = json.loads(manifest)
            for step in self._steps:
                step.manifest(self._manifest)
            self.manifest = json.dumps(self._manifest)

    def result(self, stored: str) -> str:
        if not self._steps:
            return stored
        result = json.loads(stored)
        for step in self._steps:
            step.result(result, self._manifest)
        return json.dumps(result)
