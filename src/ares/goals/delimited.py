"""CSV, TSV and plain text. The header row decides the delimiter, since sniffers fail on one-column files."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ares.core import InputError
from ares.goals.columns import Row, column_key, no_goal_column
from ares.goals.table import HEADER_SEARCH_ROWS, Cells, is_header, rows_under, warn_of_title, without_header

logger = logging.getLogger(__name__)
_DELIMITERS = ",;\t|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SEP_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*[,;\t]*\n', re.IGNORECASE)
_QUOTED = r'"((?:[^"]|"")*+)"'
_QUOTED_LINE = re.compile(rf" *{_QUOTED}[ ,;\t]*(?:\n|\Z)")
# Commas that belong to a sentence.
_PROSE = re.compile(r"^(?:[^, ]++ ){2}[^,]*+, |, (?:and|or|then) |, .*[.!?]$")
_PROSE_COMMA = re.compile(r"[^\W\d], [^\W\d]")
_THOUSANDS = re.compile(r"(?<=[ $€£])\d{1,3}(,\d{3})+\b")


class _Header(NamedTuple):
    number: int
    line: re.Match[str]
    names: list[str]
    delimiter: str


def delimited_rows(text: str, name: object, goal_columns: Sequence[str], *, plain: bool = False) -> Iterator[Row]:
    """In a `plain` text without a header, each line is a goal just as it is written."""
    # Files that were joined keep their byte-order marks, and DOS's end-of-file mark.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").removesuffix("\x1a")
    delimiters = _DELIMITERS
    if declared := _SEP_LINE.match(text):
        text, delimiters = "\n" + text[declared.end() :], declared[1]
    inner = (first := _QUOTED_LINE.match(text)) and _header(first[1], delimiters, goal_columns)
    if inner and len(inner.names) > 1:  # a spreadsheet opened the table as one column, and saved it so
        text = "\n".join(cells[0] for _, cells in _whole_lines(text, 1))

    if header := _header(text, delimiters, goal_columns):
        number, line, names, delimiter = header
        warn_of_title(text[: line.start()].strip(_DELIMITERS + ' "\n'), name, number)
        body = text[line.end() :]
        if len(names) == 1:
            return rows_under((number, names), _whole_lines(body, number + 1), name)
        if delimiter == "," and ", " not in line[0]:
            _warn_of_prose(body, name, number + 1)
        while not names[-1]:
            names.pop()
        return rows_under((number, names), _records(body, delimiter, name, number + 1), name)

    _refuse_columns(text, name, "\t" if plain else delimiters, goal_columns)
    if plain:
        lines = enumerate((line[0].strip() for line in _LINE.finditer(text)), 1)
        return (Row(number, {goal_columns[0]: line}) for number, line in lines if line)
    return without_header(_whole_lines(text, 1), name, goal_columns)


def _header(text: str, delimiters: str, goal_columns: Sequence[str]) -> _Header | None:
    """The first line that names a goal column. A lone name may be a title, right above the real header."""
    found = None
    for number, line in enumerate(islice(_LINE.finditer(text), HEADER_SEARCH_ROWS), 1):
        if not line[0].strip():
            continue
        usable = delimiters.replace(",", "") if _PROSE.search(line[0][:1000].strip()) else delimiters
        splits = [_Header(number, line, _split(line[0], delimiter), delimiter) for delimiter in usable]
        headers = [split for split in splits if is_header(split.names, goal_columns)]
        widest = max(headers, key=lambda split: len(split.names), default=None)
        if widest and len(widest.names) > 1 and not (found and ", " in line[0]):
            return widest
        if found:
            break
        found = widest
    return found


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for _, cells in _records(line, delimiter, "", 1) for cell in cells]
    except InputError:
        return []


def _records(text: str, delimiter: str, name: object, line: int) -> Iterator[Cells]:
    """Unlike `csv`, this trims only what is outside quotes, and keeps a cell such as `"Hi" she said` as it is."""
    mark = re.escape(delimiter)
    cell = re.compile(rf"(?: *{_QUOTED} *|([^{mark}\n]*))({mark}|\n|\Z)")
    position, start, cells = 0, 0, list[str]()
    while (position < len(text) or cells) and (found := cell.match(text, position)):
        quoted, bare, end = found[1], (found[2] or "").strip(), found[3]
        if bare.startswith('"') and (bare.count('"') % 2 or '\\"' in bare):
            fix = 'Put the whole cell in quotes, and write each quote inside it as "".'
            raise InputError(f"a quoted cell does not end where it should. {fix}", name, line)
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        position = found.end()
        if end != delimiter:
            yield line, cells
            line, start, cells = line + text.count("\n", start, position), position, []


def _whole_lines(text: str, line: int) -> Iterator[Cells]:
    """One column: commas and inner quotes are text, and only a wholly quoted cell is unquoted."""
    position = 0
    while found := _QUOTED_LINE.match(text, position) or _LINE.match(text, position):
        if found.re is _QUOTED_LINE:
            yield line, [found[1].replace('""', '"')]
        else:
            yield line, [found[0].strip() if found[0].strip(",;\t \n") else ""]
        line, position = line + found[0].count("\n"), found.end()


def _warn_of_prose(body: str, name: object, first_line: int) -> None:
    """A row that leaves out its last cells has room for an unquoted comma, which would cut its goal short."""
    bare = re.sub(_QUOTED, lambda found: '""' + "\n" * found[0].count("\n"), body)
    if found := _PROSE_COMMA.search(bare):
        line = first_line + bare.count("\n", 0, found.start())
        logger.warning("%s:%d: each comma outside quotes starts a new cell. Quote a text that holds one.", name, line)


def _refuse_columns(text: str, name: object, delimiters: str, goal_columns: Sequence[str]) -> None:
    """Without a header, a table must not be mistaken for one column of goals. Prose has a space after its commas."""
    filled = (line[0] for line in _LINE.finditer(text) if line[0].strip(_DELIMITERS + " \n"))
    lines = [_THOUSANDS.sub("0", line) for line in islice(filled, HEADER_SEARCH_ROWS)]
    for delimiter in delimiters:
        rows = [(_split(line.rstrip(delimiter + "\n"), delimiter), line) for line in lines]
        table = [(cells, line) for cells, line in rows if len(cells) == len(rows[-1][0]) > 1]
        if len(table) < max(1, len(rows) * 0.6):
            table = [(cells, line) for cells, line in rows[:1] if len(cells) > 1 and _are_names(cells)]
        if not table:
            continue
        is_prose = any(f"{delimiter} " in re.sub(_QUOTED, "", line) for _, line in table)
        if not is_prose or (len(table) > 1 and _are_names(table[0][0])):
            raise InputError(no_goal_column([cell[:40] for cell in table[0][0]], goal_columns), name, 1)


def _are_names(cells: Sequence[str]) -> bool:
    return all(column_key(cell.strip("'")).isidentifier() and " " not in cell for cell in cells)
