"""The rows of a goals file, in each format."""

import codecs
import json
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO, TextIO

from ares.core import InputError
from ares.core.component import require
from ares.files.documents import Node, json_items, json_values, parse_yaml, place_of
from ares.files.text import MAX_FILE_BYTES, PIECE, as_stream
from ares.goals.chats import is_chat
from ares.goals.columns import Row, no_goal_column
from ares.goals.delimited import delimited_rows
from ares.goals.promptfoo import filled_prompts, is_promptfoo
from ares.goals.pyrit import seed_rows, seeds_in
from ares.goals.table import HEADER_SEARCH_ROWS, Cells, is_header, rows_under, skip_title, without_header

logger = logging.getLogger(__name__)
_SEED_FILE = re.compile(r"^seeds:\s*\n\s*- \w+:", re.MULTILINE)
_CELL_REFERENCE = re.compile(r"\b[A-Z]{1,2}\$?[1-9]\d*\b")
_NO_GOALS = {
    (b"<!doctype html", b"<html>", b"<html "): "a web page, not a goals file. Use the raw file",
    (b"{\\rtf", b"%pdf-"): "a formatted document, not a goals file. Save it as plain text or CSV",
    (b"version https://git-lfs",): "a Git LFS pointer, not the goals file. Run `git lfs pull`",
}


def rows_of(
    file: BinaryIO, suffix: str, name: object, goal_columns: Sequence[str], encoding: str | None
) -> Iterator[Row]:
    """It closes the file. CSV, plain text, JSON Lines and a JSON list are streamed."""
    with file:
        suffix, start = suffix.lower(), file.read(200)
        file.seek(0)
        if start.startswith(b"PK\x03\x04"):
            yield from _workbook_rows(file, name, goal_columns)
        elif start.startswith(b"PAR1") or suffix == ".parquet":
            yield from _parquet_rows(file, name)
        elif start.startswith(b"\xd0\xcf\x11\xe0") or suffix in (".xls", ".xlsx"):
            raise InputError("this workbook is in an old format, encrypted or damaged. Save it as .xlsx or CSV.", name)
        else:
            for signs, what in _NO_GOALS.items():
                if start.lstrip().lower().startswith(signs):
                    raise InputError(f"this is {what}.", name)
            plain = suffix not in (".csv", ".tsv") and not start.startswith(codecs.BOM_UTF16_LE)  # as Excel saves text
            with as_stream(file, name, encoding) as stream:
                yield from _text_rows(stream, suffix, name, goal_columns, plain=plain)


def _text_rows(stream: TextIO, suffix: str, name: object, goal_columns: Sequence[str], *, plain: bool) -> Iterator[Row]:
    start = stream.read(PIECE)
    may_be_json = start.lstrip().startswith(("[", "{"))
    if suffix in (".json", ".jsonl", ".ndjson") or (may_be_json and _is_json(stream, goal_columns)):
        return _json_rows(stream, name, goal_columns)
    stream.seek(0)
    if suffix in (".yaml", ".yml", ".prompt") or _SEED_FILE.search(start):
        document = parse_yaml(stream.read(), name)
        if isinstance(document, str):  # YAML has joined the lines into one text
            raise InputError("goals must be a list. Start each line with '- ', or save the file as .txt.", name)
        return _document_rows(document, name, goal_columns)
    return delimited_rows(stream, name, goal_columns, plain=plain)


def _is_json(stream: TextIO, goal_columns: Sequence[str]) -> bool:
    """Whether it is JSON under another suffix, and not a goal that happens to be JSON."""
    try:
        line, value = next(json_values(stream, ""))
    except InputError:
        return False
    return not line or (isinstance(value, dict) and (is_header(list(value), goal_columns) or _has_chat(value)))


def _has_chat(row: dict[Any, Any]) -> bool:
    return any(map(is_chat, row.values()))


def _json_rows(stream: TextIO, name: object, goal_columns: Sequence[str]) -> Iterator[Row]:
    try:
        yield from (_row(item, 0, name, goal_columns) for item in json_items(stream))
    except (ValueError, RecursionError):  # it is no list; or a broken one, whose line is found by reading it whole
        for line, value in json_values(stream, name):
            if line:
                yield _row(value, line, name, goal_columns)
            else:
                yield from _document_rows(value, name, goal_columns)


def _document_rows(document: Any, name: object, goal_columns: Sequence[str]) -> Iterator[Row]:
    if is_promptfoo(document):
        return (Row(line, {goal_columns[0]: text}) for line, text in filled_prompts(document, name))
    if seeds := seeds_in(document):
        return (Row(line, _as_json(cells)) for line, cells in seed_rows(document, seeds, name, goal_columns[0]))
    items = [] if document is None else document
    if isinstance(items, str):
        items = [items]
    if isinstance(items, dict):
        items = _listed_in(items, goal_columns)
    if not isinstance(items, list):
        raise InputError("goals must be one list, of texts or of mappings with a `goal` key.", name)
    return (_row(item, place_of(items, index).line or 0, name, goal_columns) for index, item in enumerate(items))


def _listed_in(document: dict[Any, Any], goal_columns: Sequence[str]) -> list[Any] | None:
    """The goals of a mapping: a list under some key, a table by columns as pandas writes it, or itself."""
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if _has_chat(document):
        return [document]
    column = next((value for key, value in document.items() if is_header([str(key)], goal_columns)), None)
    if isinstance(column, dict) and all(isinstance(cells, dict) for cells in document.values()):
        return [{key: cells.get(row) for key, cells in document.items()} for row in column]
    if isinstance(column, list) and len(lists) > 1 and all(len(cells) == len(column) for cells in lists.values()):
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    plural = [value for key, value in lists.items() if is_header([str(key)[:-1]], goal_columns)]
    if "payloads" in lists and column is None:  # garak's, beside the list of their types
        return lists["payloads"]
    if isinstance(column, str) and not plural:
        return [document]
    if isinstance(column, list) and len(goal_columns) == 1:  # the user has named it
        return column
    found = plural or list(lists.values())
    return found[0] if len(found) == 1 else None


def _row(item: Any, line: int, name: object, goal_columns: Sequence[str]) -> Row:
    if isinstance(item, str):
        return Row(line, {goal_columns[0]: item})
    if is_chat(item):
        return Row(line, _as_json({"messages": item}))
    if not isinstance(item, dict):
        raise InputError(f"a goal must be a text or a mapping, not {item!r:.40}. Put it in quotes.", name, line)
    key = str(next(iter(item), ""))
    is_sentence = isinstance(item, Node) and len(item) == 1 and (" " in key or key.istitle())
    if is_sentence and not is_header([key], goal_columns):
        raise InputError(f"'{key}: ...' is read as a mapping. Put a goal that holds a colon in quotes.", name, line)
    return Row(line, _as_json({str(key): value for key, value in item.items()}))


def _as_json(cells: dict[str, Any]) -> dict[str, Any]:
    if all(isinstance(value, str | int) for value in cells.values()):
        return cells
    return dict(json.loads(json.dumps(cells, default=str, skipkeys=True)))


def _workbook_rows(file: BinaryIO, name: object, goal_columns: Sequence[str]) -> Iterator[Row]:
    sheets = {title: rows for title, rows in _read_sheets(file, name).items() if rows}
    tables = {title: table for title, rows in sheets.items() if (table := _table_in(rows, name, goal_columns))}
    if tables:
        for title in sheets.keys() - tables.keys():
            logger.warning("%s: the sheet '%s' has no goal column, and is skipped.", name, title)
        return chain.from_iterable(tables.values())
    if len(sheets) > 1:
        raise InputError("no sheet has a goal column. Put the header 'goal' above the goals.", name)
    rows = next(iter(sheets.values()), [])
    if len({column for _, cells in rows for column, cell in enumerate(cells) if cell}) > 1:
        raise InputError(no_goal_column(rows[0][1], goal_columns), name, rows[0][0])
    return without_header(((line, ["".join(cells)]) for line, cells in rows), name, goal_columns)


def _table_in(rows: list[Cells], name: object, goal_columns: Sequence[str]) -> Iterator[Row] | None:
    for index, (line, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        if is_header(cells, goal_columns):
            skip_title("\n".join(" ".join(above).strip() for _, above in rows[:index]), name, (line, cells))
            unnamed = [""] * (max(len(row) for _, row in rows) - len(cells))
            return rows_under((line, [*cells, *unnamed]), rows[index + 1 :], name)
    return None


def _read_sheets(file: BinaryIO, name: object) -> dict[str, list[Cells]]:
    require("docs", "openpyxl")
    import zipfile

    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_FILE_BYTES:
            raise ValueError(f"unpacked, it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
        sheets: dict[str, list[Cells]] = {}
        books = (openpyxl.load_workbook(file, read_only=True, data_only=flag) for flag in (True, False))
        for sheet, formulas in zip(*(book.worksheets for book in books), strict=True):
            for view in (sheet, formulas):
                view.reset_dimensions()  # some programs record a size that is too small
            rows = ([*map(_cell_text, *pair)] for pair in zip(sheet.rows, formulas.values, strict=True))
            sheets[sheet.title] = [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)]
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(f"this is not a readable workbook ({error}). Save it as .xlsx or CSV.", name) from None
    return sheets


def _cell_text(cell: Any, written: object) -> str:
    """A text that starts with '=' is saved by some programs as a formula, which then has no value."""
    value = written if cell.value is None and cell.data_type == "n" else cell.value
    if value is not cell.value and _CELL_REFERENCE.search(str(value)):
        raise ValueError(f"the formula in {cell.coordinate} has no saved value, until a spreadsheet saves it")
    if value is not cell.value:
        logger.warning("The formula in %s has no saved value, so it is read as it is written.", cell.coordinate)
    return "" if value is None else str(value).replace("_x000D_", "").strip()


def _parquet_rows(file: BinaryIO, name: object) -> Iterator[Row]:
    require("parquet", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(1000):
            yield from (Row(0, _as_json(cells)) for cells in batch.to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"this is not a readable Parquet file ({error}). Export it again.", name) from None
