"""JSON and YAML, with errors that give the line."""

import json
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import yaml

from ares.core.errors import InputError
from ares.files.text import PIECE, read_text, unfenced

MAX_YAML_BYTES = 16 * 2**20
MAX_DEPTH = 50
MAX_VALUES = 1_000_000
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_LIST_START = re.compile(r"[ \t\n]*\[[ \t\n]*")
_COMMA = re.compile(r"[ \t\n]*,[ \t\n]*(?=[^\]\s])")


class Place(NamedTuple):
    file: object = None
    line: int | None = None


class Node(dict[Any, Any]):
    """A YAML mapping that remembers where it and each of its keys were written."""

    # Of a whole document: the keys under which an anchor is set.
    anchor_holders: frozenset[Any] = frozenset()

    def __init__(self, place: Place | None = None) -> None:
        self.place = place or Place()
        self.places: dict[Any, Place] = {}


class Items(list[Any]):
    """The same for a YAML list, by index."""

    place = Place()
    places: dict[Any, Place]


def place_of(holder: object, key: object = None) -> Place:
    return holder.places.get(key, holder.place) if isinstance(holder, Node | Items) else Place()


def read_json(path: Path) -> Any:
    return parse_json(unfenced(read_text(path)), path)


def parse_json(text: str, name: object, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON at column {error.colno}: {error.msg}."
        raise InputError(problem, name, first_line + error.lineno - 1) from None
    except (ValueError, RecursionError):
        raise InputError("the JSON is nested too deeply, or holds an endless number.", name, first_line) from None


def json_values(stream: TextIO, name: object) -> Iterator[tuple[int, Any]]:
    """One document, with 0 as its line, or one on each line: the content decides, not the suffix."""
    stream.seek(0)
    lines = ((number, line.rstrip("\n")) for number, line in enumerate(stream, 1) if line.strip())
    first = list(islice(lines, 2))
    if len(first) == 2 and _is_json(first[0][1].strip()):
        yield from ((number, parse_json(line, name, number)) for number, line in chain(first, lines))
    elif first:
        stream.seek(0)
        yield 0, parse_json(stream.read(), name)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def json_items(stream: TextIO) -> Iterator[Any]:
    """Those of a document that is one list, read in pieces. Raises ValueError for any other."""
    stream.seek(0)
    decoder, text = json.JSONDecoder(), stream.read(PIECE)
    if not (gap := _LIST_START.match(text)):
        raise ValueError("this is not a list")
    place = gap.end()
    while more := stream.read(max(PIECE, len(text) - place)):
        with suppress(ValueError):  # the piece ends within an item
            while True:
                item, end = decoder.raw_decode(text, place)
                if not (gap := _COMMA.match(text, end)):
                    break
                yield item
                place = gap.end()
        text, place = text[place:] + more, 0
    yield from json.loads("[" + text[place:])


def read_yaml(path: Path) -> Any:
    return parse_yaml(unfenced(read_text(path, limit=MAX_YAML_BYTES)), path)


def read_packaged(path: Path) -> Any:
    """One of our own YAML files, which needs neither checks nor places."""
    return yaml.load(path.read_bytes(), _SafeLoader)


def parse_yaml(text: str, name: object) -> Any:
    try:
        anchor_holders = _check_events(text, name)
        loader, document = _Loader(text), None
        loader.file = name
        while loader.check_node():
            source = loader.get_node()
            if (data := loader.construct_document(source)) is not None:
                if document is not None:
                    problem = "a second YAML document starts here. Remove the `---` above it."
                    raise InputError(problem, name, source.start_mark.line + 1)
                document = data
        if isinstance(document, Node):
            document.anchor_holders = anchor_holders
        return document
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        written = "".join(text.splitlines()[line - 1 : line])
        fix = "Indent with spaces, not tabs." if "\t" in written else "Check the indentation and the quotes."
        if "\xa0" in "".join(text.splitlines()[max(0, line - 2) : line]):
            fix = "Replace the no-break spaces on this line or the one above with plain ones."
        raise InputError(f"this is not valid YAML: {error.problem}. {fix}", name, line) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"this is not valid YAML: {str(error).splitlines()[0]}.", name) from None


def _check_events(text: str, name: object) -> frozenset[str]:
    """Count values as if aliases were written out, before anything recurses into them. Gives the anchors' holders."""
    total, lines = 0, text.splitlines()
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    top_key, anchor_holders = "", set[str]()
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else None
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise InputError(f"the alias *{event.anchor} is inside its own anchor. Remove it.", name, line)
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        else:
            if getattr(event, "anchor", None):
                anchor_holders.add(top_key)
            elif isinstance(event, yaml.ScalarEvent) and len(opened) == 1:
                top_key = event.value
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, total))
            elif isinstance(event, yaml.ScalarEvent) and not event.style:
                _refuse_misreading(event, lines, Place(name, line))
            total += 1
        if len(opened) > MAX_DEPTH:
            raise InputError(f"the YAML is nested deeper than the limit of {MAX_DEPTH} levels.", name, line)
        if total > MAX_VALUES:
            raise InputError(f"the YAML and its aliases pass the limit of {MAX_VALUES:,} values.", name, line)
    return frozenset(anchor_holders)


def _refuse_misreading(scalar: Any, lines: list[str], place: Place) -> None:
    """For a value without quotes, which YAML may not read as it was meant."""
    end = scalar.end_mark
    after = "".join(lines[end.line : end.line + 1])[end.column : end.column + 3]
    is_number = re.fullmatch(r"[\d.]+", scalar.value)
    if not is_number and re.fullmatch(r" #\w" if " " in scalar.value else r" #\d", after):
        raise InputError("'#' starts a comment. Put the text in quotes, or a space after a comment's '#'.", *place)
    if re.fullmatch("[“„‘][^“”]*[”“’]", scalar.value):
        raise InputError("curly quotes are read as part of the text. Put it in straight ones.", *place)


class _Loader(_SafeLoader):  # type: ignore[misc]
    file: object

    def construct_node(self, source: yaml.MappingNode) -> Iterator[Node]:
        node = Node(Place(self.file, source.start_mark.line + 1))
        yield node
        own = {id(key) for key, _ in source.value}
        written: dict[object, int] = {}
        self.flatten_mapping(source)
        for key_source, value in source.value:
            key, line = self.construct_object(key_source, deep=True), key_source.start_mark.line + 1
            if not isinstance(key, Hashable):
                raise InputError("a value that starts with '{' or '[' must be in quotes.", self.file, line)
            if id(key_source) in own:
                if key in written:
                    raise InputError(f"'{key}' is also set on line {written[key]}. Remove one.", self.file, line)
                written[key] = line
            node[key] = self.construct_object(value)
            node.places[key] = Place(self.file, line)

    def construct_items(self, source: yaml.SequenceNode) -> Items:
        items = Items(self.construct_sequence(source))
        items.places = {index: Place(self.file, item.start_mark.line + 1) for index, item in enumerate(source.value)}
        return items

    def construct_int(self, source: yaml.ScalarNode) -> int | str:
        """YAML 1.1 reads the code 0451 as 297, and 12:30 as 750. They stay as they were written."""
        return source.value if re.fullmatch(r"0\d+|.*:.*", source.value) else int(self.construct_yaml_int(source))


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_int)
_Loader.add_constructor("tag:yaml.org,2002:seq", _Loader.construct_items)
_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_node)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
