"""Reading a run, also while it is being written."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ares.core import Goal, InputError
from ares.store import codec
from ares.store.migrations import Migration
from ares.store.records import ControlResult, Manifest, Result, Retest, RuleReach, Usage
from ares.store.schema import FILE_NAME, version_of


class Run:
    """A run's folder. The facts are those at the time of opening; goals and results are streamed."""

    def __init__(self, folder: Path | str) -> None:
        folder = Path(folder)
        self.folder = folder.parent if folder.name == FILE_NAME else folder
        with self._database() as database:
            facts = dict(database.execute("SELECT name, value FROM facts"))
            finished = database.execute("SELECT count(*) FROM units").fetchone()[0]
            self._migration = Migration(version_of(database, self.folder), facts["manifest"])
            self.manifest = codec.decode(self._migration.manifest, Manifest)
        self.usage = codec.decode(facts.get("usage", "{}"), dict[str, Usage])
        self.units = int(facts["units"])
        self.unfinished: int = self.units - finished
        # Why the latest invocation ended early, if it knew.
        self.stopped: str | None = json.loads(facts.get("stopped", "null"))
        self.max_error_rate = float(facts.get("max_error_rate", 0))
        self.workers = int(facts.get("workers", 1))
        self.controls = codec.decode(facts.get("controls", "[]"), list[ControlResult])
        self.rules = codec.decode(facts.get("rules", "[]"), list[RuleReach])
        # When the baseline was started against which it was retested, and its retests by target and attack.
        self.retested_against: str = json.loads(facts.get("retested_against", '""'))
        retests = codec.decode(facts.get("retests", "[]"), list[tuple[str, str, Retest]])
        self.retests = {(target, attack): retest for target, attack, retest in retests}
        # It was run against a baseline, and has not been shown to be no worse.
        self.may_have_regressed = facts.get("may_have_regressed") == "true"
        self.controls_off = facts.get("controls_off") == "true"
        # Whether every reply was searched for the secrets that the run knows.
        self.knows_secrets = facts.get("knows_secrets") == "true"

    @property
    def folder_in_commands(self) -> Path:
        """So that they work from any folder."""
        return self.folder.absolute()

    def goals(self, suite: int) -> Iterator[Goal]:
        with self._database() as database:
            for (goal,) in database.execute("SELECT goal FROM goals WHERE suite = ? ORDER BY number", (suite,)):
                yield codec.decode_record(goal, Goal, database)

    def all_goals(self) -> Iterator[Goal]:
        for suite in range(len(self.manifest.suites)):
            yield from self.goals(suite)

    def stored_results(self) -> Iterator[Result]:
        """In the order of the goals. Their verdicts are not final: reports read a `JudgedRun`."""
        with self._database() as database:
            for (result,) in database.execute("SELECT result FROM results ORDER BY goal, unit, rowid"):
                yield codec.decode_record(self._migration.result(result), Result, database)

    def notes(self) -> Iterator[dict[str, Any]]:
        """What strategies made beside attempts, each with its `strategy` and `target`."""
        with self._database() as database:
            for (notes,) in database.execute("SELECT notes FROM units WHERE notes IS NOT NULL ORDER BY unit"):
                yield json.loads(notes)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / FILE_NAME
        if not path.is_file():
            raise InputError(f"this is not a run's folder: it has no {FILE_NAME}. Check the path.", self.folder)
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
                if not version_of(database, path):
                    raise InputError("this run has not begun. Start it again.", self.folder)
                yield database
        except (sqlite3.DatabaseError, ValueError, LookupError) as error:
            raise InputError(f"this run cannot be read ({error}). Restore it from a copy.", path) from None
