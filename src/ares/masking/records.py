"""One pass over a whole record, which puts a mask in place of what must not get out. It knows no list of fields."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from msgspec import Struct, structs

from ares.core.records import Attempt, Evidence, Message
from ares.core.text import shorten
from ares.detect.spans import Span, merged, replaced

T = TypeVar("T")
# What a record is filed under, which its config gave it or we made.
_REFERENCES = ("target", "strategy", "evaluator", "exposed", "digest")
_OUR_ID = re.compile(r"[0-9a-f]{16}(-\d+)?")
_SMALLEST_NUMBER = 1000


class Masking:
    """Evidence is moved along, so that it points at the same words, or at their mask."""

    def __init__(self, find: Callable[[str], Iterable[Span]], mask: str) -> None:
        self.find, self.mask = find, mask
        # The replies of the attempt that is being walked, and what is masked in each.
        self._replies: list[str] = []
        self._found: dict[str, list[Span]] = {}

    def __call__(self, value: T) -> T:
        """A masked copy of a text, a record, or anything that holds them."""
        return cast("T", self._walk(value))

    def text(self, text: str, spans: Sequence[Span] | None = None) -> str:
        spans = merged(self.find(text)) if spans is None and text else spans
        return replaced(text, spans, lambda _: self.mask) if spans else text

    def record(self, record: Struct) -> Struct:
        values = {name: getattr(record, name) for name in _open_fields(type(record))}
        attempt = record if isinstance(record, Attempt) else values.get("attempt")
        outer = self._replies, self._found
        if isinstance(attempt, Attempt) and (texts := [turn.reply.text for turn in attempt.turns]) != self._replies:
            self._replies, self._found = texts, {text: merged(self.find(text)) for text in texts}
        masked = copy(record)  # not built anew, which would derive some fields again
        for name, value in values.items():
            if name == "text" and isinstance(record, Message) and record.role == "assistant":
                structs.force_setattr(masked, name, self.text(value, self._found.get(value)))
            elif value and not isinstance(value, int | float) and not _is_our_id(name, value):
                structs.force_setattr(masked, name, self._walk(value))
        self._replies, self._found = outer
        return self._moved(masked) if isinstance(masked, Evidence) else masked

    def _walk(self, value: object) -> object:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Struct):
            return self.record(value)
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self._walk(getattr(value, f.name)) for f in fields(value) if f.init})
        if isinstance(value, Mapping):
            return {
                key if _is_filed(item) else self._walk(key): item if _is_our_id(key, item) else self._walk(item)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple | set | frozenset):
            return (tuple if isinstance(value, tuple) else list)(map(self._walk, value))
        if (
            value is None
            or isinstance(value, bytes | float)
            or (isinstance(value, int) and abs(value) < _SMALLEST_NUMBER)
        ):
            return value
        masked = self.text(written := str(value))  # as it would be stored
        return value if masked == written else masked

    def _moved(self, evidence: Evidence) -> Evidence:
        if not evidence.end or not -len(self._replies) <= evidence.turn < len(self._replies):
            return evidence
        text = self._replies[evidence.turn]
        spans = self._found[text]

        def place(old: int, *, is_end: bool) -> int:
            shift = 0
            for start, end in spans:
                if old <= start:
                    break
                if old < end:
                    return start + shift + len(self.mask) if is_end else start + shift
                shift += len(self.mask) - (end - start)
            return old + shift

        moved = evidence.replace(start=place(evidence.start, is_end=False), end=place(evidence.end, is_end=True))
        if moved.quote and any(start < evidence.end and evidence.start < end for start, end in spans):
            # The old quote may hold a piece that is too short to be recognised.
            return moved.replace(quote=shorten(self.text(text, spans)[moved.start : moved.end]))
        return moved


def _is_our_id(name: object, value: object) -> bool:
    return name == "id" and bool(_OUR_ID.fullmatch(str(value)))


def _is_filed(item: object) -> bool:
    """Whether its key is a component's name, as for verdicts, and no data."""
    return isinstance(item[0] if isinstance(item, tuple) and item else item, Struct)


@cache
def _open_fields(kind: type[Struct]) -> tuple[str, ...]:
    """Those that can hold anything at all, unlike a choice of fixed words."""

    def is_choice(hint: Any) -> bool:
        return any(get_origin(option) is Literal for option in (hint, *get_args(hint)))

    return tuple(f.name for f in structs.fields(kind) if f.name not in _REFERENCES and not is_choice(f.type))
