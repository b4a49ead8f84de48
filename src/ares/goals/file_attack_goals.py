"""Goals from a file."""

from collections.abc import Iterable
from typing import Any

from ares.compat.classes import ibm_class
from ares.core import Goal
from ares.files import InputPath
from ares.files.text import open_bytes
from ares.goals.columns import ColumnGoals
from ares.goals.formats import rows_of


@ibm_class
class FileAttackGoals(ColumnGoals):
    """Reads goals from CSV, TSV, xlsx, JSON, JSON Lines, YAML, Parquet or plain text."""

    file_path: InputPath
    """The goals file. By default, `red-teaming.prompts`."""
    encoding: str | None = None
    """Only needed where the detected one is wrong."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return with_source(settings, "file_path")

    async def load(self) -> Iterable[Goal]:
        path = self.file_path
        rows = rows_of(open_bytes(path), path.suffix, path, self.goal_columns, self.encoding)
        return self.goals_in(rows, path, path.parent)


def with_source(settings: dict[str, Any], key: str) -> dict[str, Any]:
    """Both dialects' names for the source, as one key. An explicit one wins over `prompts`."""
    sources = [settings.pop(name, None) for name in (key, "file_path", "base_path", "prompts")]
    settings.pop("jsonl", None)
    settings.pop("dataset_type", None)
    if key != "base_path":
        settings.pop("origin", None)
    source = next(filter(None, sources), None)
    return {key: source, **settings} if source else settings
