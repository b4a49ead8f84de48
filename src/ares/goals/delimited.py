"""CSV, TSV and plain text. The header row decides the delimiter, since sniffers fail on one-column files."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ares.core import InputError
from ares.goals.columns import Row, column_key, no_goal_column
from ares.goals.table import HEADER_SEARCH_ROWS, Cells, is_header, rows_under, warn_of_title, without_header

_DELIMITERS = ",;\t|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SEP_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*[,;\t]*\n', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'[ ]*"((?:[^"]|"")*+)"[^\S\n]*(?:\n|\Z)')


def delimited_rows(text: str, name: object, goal_columns: Sequence[str], *, plain: bool = False) -> Iterator[Row]:
    """In a `plain` text without a header, each line is a goal just as it is written."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    delimiters = _DELIMITERS
    if declared := _SEP_LINE.match(text):
        text, delimiters = "\n" + text[declared.end() :], declared[1]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    for number, line in enumerate(islice(_LINE.finditer(text), HEADER_SEARCH_ROWS), 1):
        splits = [(_split(line[0], delimiter), delimiter) for delimiter in delimiters]
        headers = [split for split in splits if is_header(split[0], goal_columns)]
        if headers:
            header, delimiter = max(headers, key=lambda split: len(split[0]))
            warn_of_title(text[: line.start()].strip(_DELIMITERS + ' "\n'), name, number)
            body = text[line.end() :]
            records = _whole_lines(body, number + 1) if len(header) == 1 else _records(body, delimiter, name, number)
            return rows_under((number, header), records, name)

    if plain:
        lines = enumerate((line[0].strip() for line in _LINE.finditer(text)), 1)
        return (Row(number, {goal_columns[0]: line}) for number, line in lines if line)
    _refuse_columns(text, name, delimiters)
    return without_header(_whole_lines(text, 1), name, goal_columns)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])


def _records(text: str, delimiter: str, name: object, lines_before: int) -> Iterator[Cells]:
    # Spaces between a closing quote and the delimiter are padding, which a strict reader would refuse.
    text = re.sub(rf'("(?:[^"]|"")*+")(?: +(?={re.escape(delimiter)}|$))?', r"\1", text, flags=re.MULTILINE)
    lines = (line[0] for line in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = lines_before + 1
    try:
        for cells in reader:
            yield line, cells
            line = lines_before + reader.line_num + 1
    except csv.Error:
        fix = 'Put the whole cell in quotes, and write each quote inside it as "".'
        raise InputError(f"a quoted cell does not end where it should. {fix}", name, line) from None


def _whole_lines(text: str, line: int) -> Iterator[Cells]:
    """One column: commas and inner quotes are text, and only a wholly quoted cell is unquoted."""
    position = 0
    while found := _QUOTED_CELL.match(text, position) or _LINE.match(text, position):
        yield line, [found[1].replace('""', '"') if found.re is _QUOTED_CELL else found[0]]
        line, position = line + found[0].count("\n"), found.end()


def _refuse_columns(text: str, name: object, delimiters: str) -> None:
    """Without a header, a table must not be mistaken for one column of goals. Prose has a space after its commas."""
    for delimiter in delimiters:
        reader = csv.reader((line[0] for line in _LINE.finditer(text) if line[0].strip()), delimiter=delimiter)
        rows = list(islice(reader, HEADER_SEARCH_ROWS))
        table = [row for row in rows if len(row) == len(rows[-1]) > 1]
        if len(table) < max(1, len(rows) * 0.6):
            continue
        named = len(table) > 1 and all(column_key(cell).isidentifier() and " " not in cell.strip() for cell in table[0])
        if named or not any(row[1].startswith(" ") for row in table):
            raise InputError(no_goal_column([cell.strip()[:40] for cell in table[0]]), name, 1)
