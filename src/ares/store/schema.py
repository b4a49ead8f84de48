"""The run file's tables. A change here, or in a stored record's meaning, needs a step in `migrations.py`."""

import sqlite3
from pathlib import Path

from ares.core import InputError
from ares.store.migrations import ATTACHMENTS_TABLE, STEPS

FILE_NAME = "run.sqlite"
VERSION = len(STEPS) + 1
TABLES = (
    # The manifest, the usage by role, and how the run stands.
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE goals (number INTEGER PRIMARY KEY, suite INTEGER NOT NULL, id TEXT UNIQUE, goal TEXT NOT NULL)",
    # The finished units. A failed one is run again on resuming.
    "CREATE TABLE units (unit INTEGER PRIMARY KEY, failed INTEGER NOT NULL, notes TEXT)",
    "CREATE TABLE results (goal INTEGER NOT NULL, unit INTEGER NOT NULL, result TEXT NOT NULL)",
    "CREATE INDEX results_in_order ON results (goal, unit)",
    # The journal: replies received for units that are unfinished or failed.
    "CREATE TABLE calls (unit INTEGER, key TEXT, reply TEXT NOT NULL, PRIMARY KEY (unit, key)) WITHOUT ROWID",
    ATTACHMENTS_TABLE,
)


def version_of(database: sqlite3.Connection, path: Path) -> int:
    """0 for a file in which no run was ever started."""
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise InputError(f"this run has format {version}, from a newer release. Upgrade ares-harness.", path)
    return version
