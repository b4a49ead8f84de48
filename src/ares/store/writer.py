"""The one writer of a run."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ares.core import Attempt, Goal, InputError, Message, Verdict
from ares.masking.keys import MASK, scrub
from ares.store import codec
from ares.store.migrations import Migration
from ares.store.private import prepare_database
from ares.store.records import Manifest, Result, Usage
from ares.store.schema import FILE_NAME, TABLES, VERSION, version_of

_PAGE = 500
# Each checkpoint waits for the disk, so they come every 16 MB and not every 4.
_WRITING = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000"


class RunWriter:
    """Writes that arrive in one pass of the event loop share one commit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.usage: dict[str, Usage] = {}
        self._pending: list[tuple[str, Sequence[Any]]] = []
        self._waiting: list[asyncio.Future[None]] = []
        # The units that may have replies in the journal.
        self._journalled: set[int] = set()
        self.failure: str | None = None
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lock, path = prepare_database(folder / "writer.lock"), prepare_database(folder / FILE_NAME)
            # SQLite's own lock works on every system, and dies with its process.
            self._lock = sqlite3.connect(lock, timeout=0, isolation_level=None)
            self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            self._database = sqlite3.connect(path, isolation_level=None)
            self.begun = bool(version_of(self._database, folder))
            self._database.executescript(_WRITING)
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise InputError("another process is writing this run. Wait for it, or stop it.", folder) from None
            raise InputError(f"a run cannot be written here ({error}). Choose another --out.", folder) from None

    @contextmanager
    def beginning(self, manifest: Manifest) -> Iterator[None]:
        """One transaction for the manifest and the goals, so that a run has either all of them or nothing."""
        try:
            with self._database as database:
                database.execute("BEGIN")
                for table in (*TABLES, f"PRAGMA user_version = {VERSION}"):
                    database.execute(table)
                self.set_facts(manifest=manifest)
                yield
        except sqlite3.OperationalError as error:
            raise InputError(f"a run cannot be written here ({error}). Free some space.", self.folder) from None
        self.begun = True

    def migrate(self) -> None:
        """Bring a run that is to be resumed to today's format, wholly or not at all."""
        if (version := version_of(self._database, self.folder)) == VERSION:
            return
        try:
            with self._database as database:
                database.execute("BEGIN")
                (manifest,) = database.execute("SELECT value FROM facts WHERE name = 'manifest'").fetchone()
                migration = Migration(version, manifest)
                database.create_function("migrated", 1, migration.result)
                database.execute("UPDATE results SET result = migrated(result)")
                database.execute("UPDATE facts SET value = ? WHERE name = 'manifest'", (migration.manifest,))
                for statement in (*migration.statements, f"PRAGMA user_version = {VERSION}"):
                    database.execute(statement)
        except sqlite3.Error as error:
            raise InputError(f"this run cannot be brought to today's format ({error}).", self.folder) from None

    def add_goals(self, suite: int, goals: Iterable[Goal]) -> None:
        """A goal that is there twice is kept twice, the second time under a numbered id."""
        repeats: dict[str, int] = {}
        insert = "INSERT OR IGNORE INTO goals (suite, id, goal) VALUES (?, ?, ?)"
        for goal in goals:
            own_id = goal.id
            while not self._database.execute(
                insert, (suite, goal.id, codec.encode_record(goal, self._write_now))
            ).rowcount:
                repeats[own_id] = repeats.get(own_id, 1) + 1
                goal = goal.replace(id=f"{own_id}-{repeats[own_id]}")

    def count_goals(self, suite: int) -> int:
        return int(self._database.execute("SELECT count(*) FROM goals WHERE suite = ?", (suite,)).fetchone()[0])

    def goals(self, suite: int) -> Iterator[tuple[int, Goal]]:
        """Each goal with its number, in pages: an open cursor would keep the write-ahead log growing."""
        query = "SELECT number, goal FROM goals WHERE number > ? AND suite = ? ORDER BY number LIMIT ?"
        number = 0
        while page := self._database.execute(query, (number, suite, _PAGE)).fetchall():
            for number, goal in page:
                yield number, codec.decode_record(goal, Goal, self._database)

    def goal(self, id: str) -> tuple[int, Goal] | None:
        row = self._database.execute("SELECT number, goal FROM goals WHERE id = ?", (id,)).fetchone()
        return row and (row[0], codec.decode_record(row[1], Goal, self._database))

    def goals_with_secrets(self) -> Iterator[Goal]:
        for (goal,) in self._database.execute("SELECT goal FROM goals WHERE instr(goal, ?)", ('"secrets"',)):
            yield codec.decode(goal, Goal)

    def done_units(self) -> set[int]:
        return {unit for (unit,) in self._database.execute("SELECT unit FROM units WHERE NOT failed")}

    def journal(self, unit: int) -> dict[str, Message]:
        """Without the replies in which a key is masked, since they could not be judged as they came."""
        query = "SELECT key, reply FROM calls WHERE unit = ? AND NOT instr(reply, ?)"
        replies = {}
        self._journalled.add(unit)
        for key, reply in self._database.execute(query, (unit, MASK.rstrip("]"))):
            with suppress(ValueError):  # a plugin's malformed reply is asked for again
                replies[key] = codec.decode_record(reply, Message, self._database)
        return replies

    def set_facts(self, **facts: object) -> None:
        rows = [(name, codec.encode(value)) for name, value in facts.items()]
        self._database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)

    def record_call(self, unit: int, key: str, reply: Message) -> asyncio.Future[None]:
        """Done when the reply is on disk, or `failure` is set."""
        self._journalled.add(unit)
        self._write("INSERT OR REPLACE INTO calls VALUES (?, ?, ?)", unit, key, codec.encode_record(reply, self._write))
        committed = asyncio.get_running_loop().create_future()
        self._waiting.append(committed)
        return committed

    def put_results(self, unit: int, goals: Mapping[int, Goal], results: list[Result], *, again: bool) -> list[Result]:
        """Returns them as stored. With `again`, they replace what an earlier invocation stored for the unit."""
        if again:
            self._write("DELETE FROM units WHERE unit = ?", unit)
            for number in goals:
                self._write("DELETE FROM results WHERE goal = ? AND unit = ?", number, unit)
        numbers, stored = {goal.id: number for number, goal in goals.items()}, []
        for result in map(scrub, results):
            number = numbers.get(result.attempt.goal.id) or next(iter(goals))
            text = codec.encode_record(result, self._write)
            try:
                codec.decode(text, Result)
            except ValueError as error:  # one plugin's mistake must not make the whole run unreadable
                result = _as_error(result, goals[number], f"a component made a malformed record: {error}")
                text = codec.encode(result)
            self._write("INSERT INTO results VALUES (?, ?, ?)", number, unit, text)
            stored.append(result)
        return stored

    def finish_unit(self, unit: int, notes: Mapping[str, Any], *, failed: bool, forget: Iterable[str] = ()) -> None:
        """A failed unit keeps its journal for the next try, but for the calls to `forget`."""
        self._write("INSERT INTO units VALUES (?, ?, ?)", unit, failed, codec.encode(scrub(notes)) if notes else None)
        if not failed and unit in self._journalled:
            self._journalled.remove(unit)
            self._write("DELETE FROM calls WHERE unit = ?", unit)
        for key in forget:
            self._write("DELETE FROM calls WHERE unit = ? AND key = ?", unit, key)

    def _write_now(self, statement: str, *values: object) -> None:
        self._database.execute(statement, values)

    def _write(self, statement: str, *values: object) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_soon(self.commit)
        self._pending.append((statement, values))

    def commit(self, **facts: object) -> None:
        pending, self._pending = self._pending, []
        waiting, self._waiting = self._waiting, []
        if (pending or facts) and not self.failure:
            try:
                with self._database as database:
                    database.execute("BEGIN")
                    for statement, values in pending:
                        database.execute(statement, values)
                    self.set_facts(usage=self.usage, **facts)
            except sqlite3.Error as error:
                self.failure = f"the run cannot be written to {self.folder} ({error}); is the disk full?"
        for committed in waiting:
            if not committed.cancelled():
                committed.set_result(None)

    def close(self) -> None:
        self.commit()
        # Back to one plain file, which also opens from a read-only folder. A reader or a full disk can prevent it.
        with suppress(sqlite3.Error):
            self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        self._database.close()
        self._lock.close()
        if not self.begun:
            with suppress(OSError):
                (self.folder / FILE_NAME).unlink()
                (self.folder / "writer.lock").unlink()
                self.folder.rmdir()


def _as_error(result: Result, goal: Goal, reason: str) -> Result:
    verdicts = dict.fromkeys(result.verdicts, Verdict.error(reason))
    return result.replace(attempt=Attempt(goal, error=reason), verdicts=verdicts, turn_verdicts={})
