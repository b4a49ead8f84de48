"""The reviewed file of findings that a team has decided to live with."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from itertools import product
from pathlib import Path
from typing import Any

from ares.core import InputError
from ares.core.errors import suggest
from ares.core.records import STRENGTH
from ares.files import read_yaml
from ares.files.documents import place_of
from ares.judging.counting import is_proved
from ares.judging.final import JudgedRun
from ares.report.causes import Causes
from ares.report.findings import Finding, findings_of
from ares.store import Result
from ares.store.records import repeated_id

logger = logging.getLogger(__name__)
_MOST_REPEATS = 100
_KEYS = ("id", "weakness", "reason", "target", "expires", "kind")
_SHAPE = "Write each finding as `- id: ID`, with `reason: WHY` under it."


@dataclass(frozen=True)
class Accepted:
    # By id and target. An empty target stands for any.
    reasons: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # The evidence that each had when it was accepted, where that is known.
    kinds: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # When the file was last written.
    written: str = ""

    # For each finding of the run in hand, by id and target, the entries that name it or its weakness.
    entries: Mapping[tuple[str, str], list[tuple[str, str]]] = field(default_factory=dict)

    def reason(self, result: Result) -> str | None:
        """What was accepted as a hint or an opinion does not cover a proof."""
        for key in self.entries.get((result.id, result.target), ()):
            if self.kinds.get(key, "proof") == "proof" or not is_proved(result):
                return self.reasons[key]
        return None

    def applied_to(self, run: JudgedRun) -> "Accepted":
        entries: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for finding, key in self._covered(run) if self.reasons else ():
            entries.setdefault((finding.result.id, finding.result.target), []).append(key)
        return replace(self, entries=entries)

    def as_seen_in(self, run: JudgedRun) -> "Accepted":
        """An entry that names no `kind` has the strongest one of its findings in an earlier run."""
        seen: dict[tuple[str, str], str] = {}
        for finding, key in self._covered(run):
            seen[key] = "proof" if is_proved(finding.result) else seen.get(key, finding.verdict.kind)
        return replace(self, kinds={**seen, **self.kinds})

    def _covered(self, run: JudgedRun) -> Iterator[tuple[Finding, tuple[str, str]]]:
        causes = Causes(run.manifest)
        for finding in findings_of(run):
            weaknesses = [cause.id for cause, _ in causes.of_each_breach(finding)]
            entries = [[key for key in _keys(finding.result, one) if key in self.reasons] for one in weaknesses]
            if all(entries):  # one accepted weakness does not excuse another of the same attempt
                yield from ((finding._replace(weakness=weaknesses[0]), key) for key in entries[0])


def _keys(result: Result, weakness: str) -> Iterator[tuple[str, str]]:
    """An entry may name the finding as any repeat of any run found it."""
    ids = (repeated_id(result, repeat) for repeat in range(_MOST_REPEATS))
    return product(dict.fromkeys((result.id, weakness, *ids)), (result.target, ""))


def read_accepted(path: Path) -> Accepted:
    entries, reasons, kinds = read_yaml(path), {}, {}
    if not isinstance(entries, list | None):
        raise InputError(f"this must be a list. {_SHAPE}", path, place_of(entries).line or 1)
    for number, entry in enumerate(entries or (), 1):
        if not isinstance(entry, Mapping):
            raise InputError(f"item {number} has no `id` and `reason`. {_SHAPE}", path)
        for key in entry:
            if key not in _KEYS:
                fix = suggest(key, _KEYS) or f" The keys are {', '.join(_KEYS)}."
                raise InputError(f"'{key}' is not a key of an accepted finding.{fix}", *place_of(entry, key))
        named = "weakness" if "weakness" in entry else "id"
        if "weakness" in entry and "id" in entry:
            raise InputError("give either `id` or `weakness`, not both.", *place_of(entry, "weakness"))
        id, reason, target = _text(entry, named).lower(), _text(entry, "reason"), _text(entry, "target")
        if not re.fullmatch("[0-9a-f]{16}", id):
            raise InputError(f"`{named}` must be the 16 characters that a report shows.", *place_of(entry, named))
        if not reason:
            raise InputError(f"{id} has no `reason`. Say why it is accepted.", *place_of(entry, "reason"))
        if kind := _text(entry, "kind").lower():
            if kind not in STRENGTH:
                raise InputError("`kind` must be proof, opinion or hint, as a report shows.", *place_of(entry, "kind"))
            kinds[id, target] = kind
        if (expires := _expiry(entry)) < date.today():
            logger.warning("%s", InputError(f"{id} was accepted until {expires}.", *place_of(entry, "expires")))
        else:
            reasons[id, target] = reason
    return Accepted(reasons, kinds, datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat())


def _text(entry: Mapping[str, Any], key: str) -> str:
    value = entry.get(key)
    if isinstance(value, list | Mapping | bool):
        raise InputError(f"`{key}` must be one text. Put it in quotes.", *place_of(entry, key))
    return "" if value is None else str(value).strip()


def _expiry(entry: Mapping[str, Any]) -> date:
    written = _text(entry, "expires")
    try:
        return date.fromisoformat(written) if written else date.max
    except ValueError:
        problem = f"'{written}' is not a date as year, month and day. Write it as in 2030-01-31."
        raise InputError(problem, *place_of(entry, "expires")) from None
