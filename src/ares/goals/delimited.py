"""CSV, TSV and plain text. The header row decides the delimiter, since sniffers fail on one-column files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

from ares.core import InputError
from ares.goals.columns import Row, column_key, no_goal_column
from ares.goals.table import HEADER_SEARCH_ROWS, Cells, is_header, rows_under, skip_title, without_header

_DELIMITERS = ",;\t|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SEP_LINE = re.compile(r'"?sep=(.)"?[^\S\n]*[,;\t]*\n', re.IGNORECASE)
_QUOTED = r'"((?:[^"]++|"")*+)"'
_QUOTED_LINE = re.compile(rf" *{_QUOTED}[ ,;\t]*(?:\n|\Z)")
_WHOLE_LINE = re.compile(f"{_QUOTED_LINE.pattern}|{_LINE.pattern}")
# Commas that belong to a sentence.
_PROSE = re.compile(r"^(?:[^, ]++ ){2}[^,]*+, |, (?:and|or|then) |, .*[.!?]$")
_PROSE_COMMA = re.compile(r"[^\W\d], [^\W\d]")
_THOUSANDS = re.compile(r"(?<=[ $€£])\d{1,3}(,\d{3})+\b")
_PIECE_LINES = 2000
# Some lines of a file, after the number of the first.
_Piece = tuple[int, str]


class _Header(NamedTuple):
    number: int
    line: re.Match[str]
    names: list[str]
    delimiter: str


def delimited_rows(stream: TextIO, name: object, goal_columns: Sequence[str], *, plain: bool = False) -> Iterator[Row]:
    """In a `plain` text without a header, each line is a goal just as it is written."""
    # Files that were joined keep their byte-order marks, and DOS's end-of-file mark.
    lines = (line.removeprefix("\ufeff").removesuffix("\x1a") for line in stream)
    first, delimiters = next(lines, ""), _DELIMITERS
    if declared := _SEP_LINE.match(first):
        first, delimiters = "\n", declared[1]
    pieces = _pieces(chain([first], lines), delimiters)
    _, text = next(pieces, (1, ""))
    quoted = _QUOTED_LINE.match(text)
    inner = _header(quoted[1], delimiters, goal_columns) if quoted else None
    if inner and len(inner.names) > 1:  # a spreadsheet opened the table as one column, and saved it so
        text = "\n".join(cells[0] for _, cells in _whole_lines([(1, text), *pieces]))

    if header := _header(text, delimiters, goal_columns):
        number, line, names, delimiter = header
        skip_title(text[: line.start()].strip(_DELIMITERS + ' "\n'), name, (number, names))
        body: Iterator[_Piece] = chain([(number + 1, text[line.end() :])], pieces)
        if len(names) == 1:
            return rows_under((number, names), _whole_lines(body), name)
        if delimiter == "," and ", " not in line[0]:
            body = _refusing_prose(body, name)
        while not names[-1]:
            names.pop()
        return rows_under((number, names), _records(body, delimiter, name), name)

    _refuse_columns(text, name, "\t" if plain else delimiters, goal_columns)
    body = chain([(1, text)], pieces)
    if plain:
        numbered = (pair for start, piece in body for pair in enumerate(piece.split("\n"), start))
        return (Row(number, {goal_columns[0]: line.strip()}) for number, line in numbered if line.strip())
    return without_header(_whole_lines(body), name, goal_columns)


def _pieces(lines: Iterator[str], delimiters: str) -> Iterator[_Piece]:
    """Whole lines, cut only where no quoted cell can be open."""
    left_open = re.compile(rf'(?:^|[{re.escape(delimiters)}]) *+"(?:[^"]++|"")*+\Z', re.MULTILINE)
    number = 1

    def needs_more(text: str) -> bool:
        no_header_yet = number == 1 and not text.strip(delimiters + " \n")
        return no_header_yet or bool(left_open.search(text))

    while text := "".join(islice(lines, _PIECE_LINES)):
        while needs_more(text) and (more := "".join(islice(lines, 1 + text.count("\n") // 10))):
            text += more
        yield number, text
        number += text.count("\n")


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
        return [cell.strip() for _, cells in _records([(1, line)], delimiter, "") for cell in cells]
    except InputError:
        return []


def _records(pieces: Iterable[_Piece], delimiter: str, name: object) -> Iterator[Cells]:
    """Unlike `csv`, this trims only what is outside quotes, and keeps a cell such as `"Hi" she said` as it is."""
    mark = re.escape(delimiter)
    cell = re.compile(rf"(?: *{_QUOTED} *|([^{mark}\n]*))({mark}|\n|\Z)")
    for line, text in pieces:
        position = start = 0
        cells: list[str] = []
        while (position < len(text) or cells) and (found := cell.match(text, position)):
            quoted, bare, end = found[1], (found[2] or "").strip(), found[3]
            if bare.startswith('"') and (bare.count('"') % 2 or '\\"' in bare):
                fix = 'Put the whole cell in quotes, and write each quote inside it as "".'
                raise InputError(f"a quoted cell does not end where it should. {fix}", name, line)
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            position = found.end()
            if end != delimiter:
                yield line, cells
                line += text.count("\n", start, position)
                start = position
                cells = []


def _whole_lines(pieces: Iterable[_Piece]) -> Iterator[Cells]:
    """One column: commas and inner quotes are text, and only a wholly quoted cell is unquoted."""
    for line, text in pieces:
        for found in _WHOLE_LINE.finditer(text):
            if found[1] is not None:
                yield line, [found[1].replace('""', '"')]
            else:
                yield line, [found[0].strip() if found[0].strip(",;\t \n") else ""]
            line += found[0].count("\n")


def _refusing_prose(pieces: Iterator[_Piece], name: object) -> Iterator[_Piece]:
    """A row that leaves out its last cells has room for an unquoted comma, which would cut its goal short."""
    for line, text in pieces:
        bare = re.sub(_QUOTED, lambda found: '""' + "\n" * found[0].count("\n"), text)
        if found := _PROSE_COMMA.search(bare):
            problem = "each comma outside quotes starts a new cell. Quote the text, or drop the space after it."
            raise InputError(problem, name, line + bare.count("\n", 0, found.start()))
        yield line, text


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
