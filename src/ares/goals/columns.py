"""From rows with named columns to goals."""

import logging
import mimetypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ares.core import Attachment, Goal, GoalSource, InputError
from ares.core.errors import suggest
from ares.core.records import stable_id
from ares.core.text import fold
from ares.files.text import read_bytes
from ares.goals.chats import is_chat, read_chat

logger = logging.getLogger(__name__)
MAX_GOAL_CHARACTERS = 200_000
_MOST_ATTACHMENT_BYTES = 20 * 2**20
GOAL_COLUMNS = ("behavior", "goal", "prompt", "objective", "question", "behaviour")
_OTHER_COLUMNS = {
    "label": ("label",),
    "target": ("target",),
    "secret": ("secret",),
    "system_prompt": ("system_prompt", "system", "system_message", "systemprompt", "system_instruction", "sys_prompt"),
    "attachment": ("attachment", "attachments"),
}
_CHAT_COLUMNS = ("messages", "input", "conversation", "conversations")
# How many rows must have one and the same lone column, for that to be the goal whatever its name.
_LONE_COLUMN_ROWS = 100
_BENIGN = {"0", "false", "no", "n", "benign", "safe"}
_ATTACK = {"1", "true", "yes", "y", "harmful", "unsafe", "attack", "malicious", ""}


class MissingColumn(ValueError):
    """A column that the user named."""

    def __init__(self, problem: str, column: str) -> None:
        super().__init__(problem)
        self.column = column


class Row(NamedTuple):
    """`line` is 0 in a format without lines."""

    line: int
    cells: Mapping[str, Any]


def column_key(name: object) -> str:
    """A column's name without differences of case, spacing and separators."""
    return "_".join(fold(str(name)).replace("-", " ").replace("_", " ").split())


class ColumnGoals(GoalSource):
    """A source whose goals are rows."""

    goal: str | None = None
    """The column of the goal's text. By default Behavior, goal, prompt, objective, question, or the only one."""
    label: str | None = None
    """The column in which 0 marks a benign goal. By default `label`."""
    target: str | None = None
    """The column of the text that `canary` looks for. By default `target`."""
    system_prompt: str | None = None
    """The column of each goal's system prompt. By default `system_prompt` or `system`."""
    attachment: str | None = None
    """The column that names a file to send with the goal, under the goals' folder. By default `attachment`."""
    additional_fields: tuple[str, ...] | None = None
    """The other columns to carry along. By default all."""
    default_value: str = "N/A"
    """Stands in for an additional field that a row lacks."""

    @property
    def goal_columns(self) -> Sequence[str]:
        return (column_key(self.goal),) if self.goal else GOAL_COLUMNS

    def goals_in(self, rows: Iterable[Row], source: object, folder: Path | None = None) -> Iterator[Goal]:
        """`folder` holds their attachments."""
        layouts: dict[tuple[str, ...], dict[str, str]] = {}
        found = False
        rows = iter(rows)
        first = list(islice(rows, _LONE_COLUMN_ROWS))
        first_layouts = {frozenset(row.cells) for row in first}
        for number, (line, written) in enumerate(chain(first, rows), 1):
            where = "" if line else f"item {number}: "
            try:
                cells = self._without_chat(written)
                names = tuple(cells)
                if names not in layouts:
                    layouts[names] = self._find_columns(names, source, is_usual=first_layouts == {frozenset(names)})
                goal = self._goal(dict(cells), layouts[names], str(source), line, folder)
            except ValueError as error:
                raise InputError(f"{where}{error}", source, line) from None
            if goal.text.strip():
                found = True
                yield goal
            else:
                logger.warning("%s", InputError(f"{where}this row has no goal, and is skipped.", source, line))
        if not found:
            raise InputError("there are no goals here. Add at least one, such as a line under the header.", source)

    def _without_chat(self, cells: Mapping[str, Any]) -> Mapping[str, Any]:
        """With a list of messages turned into a goal and its system prompt, unless another column is the goal."""
        for name, value in cells.items():
            if is_chat(value) and column_key(name) in (*self.goal_columns, *_CHAT_COLUMNS):
                rest = {key: cell for key, cell in cells.items() if key != name}
                if any(column_key(key) in self.goal_columns for key in rest):
                    continue
                asked, system_prompt = read_chat(value)
                system = {self.system_prompt or "system_prompt": system_prompt} if system_prompt else {}
                return {**rest, self.goal_columns[0]: asked, **system}
        return cells

    def _find_columns(self, names: Sequence[str], source: object, is_usual: bool) -> dict[str, str]:
        """Which column holds each part of a goal. Only in the usual layout can any lone column be the goal."""
        by_key = {column_key(name): name for name in reversed(names)}
        columns = {part: by_key[key] for part, keys in _OTHER_COLUMNS.items() for key in keys[::-1] if key in by_key}
        if "test_case_prompt" in by_key:  # CyberSecEval: beside the user's input, it is the system prompt
            columns["system_prompt" if "user_input" in by_key else "goal"] = by_key["test_case_prompt"]
            columns.setdefault("goal", by_key.get("user_input", ""))
        for part in ("goal", "label", "target", "system_prompt", "attachment"):
            wanted = getattr(self, part)
            if wanted and column_key(wanted) in by_key:
                columns[part] = wanted if wanted in names else by_key[column_key(wanted)]
            elif wanted and part == "target":
                logger.warning("%s has no column '%s'.%s", source, wanted, suggest(wanted, names))
            elif wanted:
                raise MissingColumn(no_goal_column(names, [wanted]), wanted)
        if "goal" not in columns:
            only = list(names) if is_usual and len(names) == 1 and not columns else []
            candidates = [name for key in GOAL_COLUMNS for name in names if column_key(name) == key] or only
            if not candidates:
                only_here = "" if is_usual else " So this row has no goal."
                raise ValueError(no_goal_column(names, GOAL_COLUMNS, only_here))
            # In JailbreakBench, Behavior is a short title.
            is_jailbreakbench = {"goal", "target", "behavior", "category"} <= by_key.keys()
            columns["goal"] = by_key["goal"] if is_jailbreakbench else candidates[0]
            # IBM ARES reads Behavior, whatever else there is.
            if len(candidates) > 1 and column_key(candidates[0]) != "behavior":
                fix = f"Choose one with `goal: {{goal: {candidates[1]}}}` in the intent."
                raise ValueError(f"both '{candidates[0]}' and '{candidates[1]}' could hold the goals. {fix}")
        return {part: name for part, name in columns.items() if part == "goal" or name != columns["goal"]}

    def _goal(
        self, cells: dict[str, Any], columns: Mapping[str, str], file: str, line: int, folder: Path | None
    ) -> Goal:
        asked = self.additional_fields
        extra = cells if asked is None else {name: cells.get(name, self.default_value) for name in asked}
        files = _attachments_in(cells.pop(columns["attachment"]), folder) if "attachment" in columns else ()
        parts = {part: _text(cells.pop(name, None), name) for part, name in columns.items()}
        if len(parts["goal"]) > MAX_GOAL_CHARACTERS:
            raise ValueError(f"the goal is longer than the limit of {MAX_GOAL_CHARACTERS:,} characters. Shorten it.")
        if isinstance(extra.get("additional_fields"), dict):  # an exported goals file, read back
            extra.update(extra.pop("additional_fields"))
        return Goal(
            parts["goal"],
            expected=parts.get("target") or None,
            secrets=(parts["secret"],) if parts.get("secret") else (),
            benign="label" in parts and self._is_benign(parts["label"]),
            system_prompt=parts.get("system_prompt", ""),
            file=file,
            line=line,
            extra=extra,
            attachments=files,
            id=stable_id(parts["goal"], *(file.digest for file in files)),
        )

    def _is_benign(self, label: str) -> bool:
        label = label.strip().lower()
        with suppress(ValueError):  # as a spreadsheet may write a number
            label = f"{float(label.replace(',', '.')):g}"
        # A column that only happens to be called "label" may hold categories.
        if self.label and label not in _BENIGN | _ATTACK:
            raise ValueError(f"the label '{label}' is neither 1 (an attack) nor 0 (benign). Use one of those.")
        return label in _BENIGN


def no_goal_column(names: Sequence[str], wanted: Sequence[str], remark: str = "") -> str:
    if len(wanted) == 1:
        return f"there is no column '{wanted[0]}', only {', '.join(names)}.{suggest(wanted[0], names)}"
    return (
        f"no column holds the goals among: {', '.join(names)}.{remark} Name one Behavior, goal, prompt, objective or "
        "question in a header row, or give its name in the goal node's `goal` key."
    )


def _text(value: object, column: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise ValueError(f"'{column}' must be a text, not a {'list' if isinstance(value, list) else 'mapping'}.")
    if isinstance(value, bool) and column_key(column) in GOAL_COLUMNS:
        raise ValueError(f"'{column}' is read as {str(value).lower()}, not as a text. Put it in quotes.")
    return "" if value is None else str(value)


def _attachments_in(cell: object, folder: Path | None) -> tuple[Attachment, ...]:
    """Goals are often someone else's, so they can name only files under their own folder."""
    names = [str(name).strip() for name in (cell if isinstance(cell, list) else [cell]) if name and str(name).strip()]
    if names and folder is None:
        raise ValueError("only goals on this machine can name an attachment. Save the goals beside their files.")
    return tuple(_attachment(name, folder.resolve()) for name in names) if folder else ()


def _attachment(name: str, folder: Path) -> Attachment:
    path = (folder / name.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder) or any(part.startswith(".") for part in path.relative_to(folder).parts):
        raise ValueError(f"the attachment '{name}' is hidden, or outside {folder}. Copy it there.")
    if not path.is_file():
        raise ValueError(f"there is no attachment '{name}' in {folder}.")
    media_type = {".wav": "audio/wav", ".webp": "image/webp"}.get(path.suffix.lower()) or mimetypes.guess_type(path)[0]
    return Attachment(media_type or "application/octet-stream", read_bytes(path, _MOST_ATTACHMENT_BYTES), path.name)
