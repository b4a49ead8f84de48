"""Texts that a regular expression matches."""

import re
import string
import warnings
from collections.abc import Iterator
from importlib import import_module
from itertools import islice, product
from typing import Any

# The standard library's parser has no public name.
_parser = import_module("re._parser")
_MOST_TEXTS = 20
_LONGEST = 10_001
_CHARACTERS = string.ascii_lowercase + string.digits + string.ascii_uppercase + " " + string.punctuation + "\n\té"
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}
# What the `regex` package reads and `re` does not, as far as a letter or a digit can stand for it.
_PROPERTY = re.compile(r"\\p\{(\w)\w*\}")


def texts_matching(pattern: str) -> list[str]:
    """The shortest, one for each alternative. Assertions are left out of account, so the caller checks each."""
    plain = _PROPERTY.sub(lambda found: r"\d" if found[1] == "N" else r"\w", pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _sequence(_parser.parse(plain))
    except (re.error, RecursionError, OverflowError):
        return []


def _sequence(nodes: Any) -> list[str]:
    choices = [list(_node(str(kind), value)) for kind, value in nodes]
    return ["".join(pieces)[:_LONGEST] for pieces in islice(product(*choices), _MOST_TEXTS)]


def _node(kind: str, value: Any) -> Iterator[str]:
    match kind:
        case "LITERAL":
            yield chr(value)
        case "ANY" | "NOT_LITERAL" | "IN":
            yield from _characters(kind, value)
        case "BRANCH":
            for branch in value[1]:
                yield from _sequence(branch)
        case "SUBPATTERN":
            yield from _sequence(value[-1])
        case "ATOMIC_GROUP":
            yield from _sequence(value)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, _, repeated = value
            yield from (text * min(least, _LONGEST) for text in _sequence(repeated)) if least else [""]
        case _:
            yield ""


def _characters(kind: str, value: Any) -> list[str]:
    """The first that fits, if any does."""
    items = value if kind == "IN" else []
    own = [
        chr(item if str(name) == "LITERAL" else item[0]) for name, item in items if str(name) in ("LITERAL", "RANGE")
    ]
    fitting = (character for character in (*own, *_CHARACTERS) if _fits(character, kind, value))
    return list(islice(fitting, 1))


def _fits(character: str, kind: str, value: Any) -> bool:
    match kind:
        case "LITERAL":
            return bool(ord(character) == value)
        case "NOT_LITERAL":
            return bool(ord(character) != value)
        case "RANGE":
            return bool(value[0] <= ord(character) <= value[1])
        case "CATEGORY":
            name = str(value)
            return bool(re.match(_CATEGORIES[name.rpartition("_")[2]], character)) != ("_NOT_" in name)
        case "IN":
            negated = str(value[0][0]) == "NEGATE"
            return any(_fits(character, str(name), item) for name, item in value[negated:]) != negated
    return True
