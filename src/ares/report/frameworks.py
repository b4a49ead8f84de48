"""One run's coverage under a risk list. It is evidence, and no claim of compliance."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ares.core.records import GRAVITY, Outcome
from ares.files.frameworks import framework
from ares.judging.conclusion import Conclusion
from ares.judging.final import JudgedRun
from ares.report.risks import RiskMap, Risks, risk_of_check, risks_of_check
from ares.store import Manifest, Result, Untested

Json = dict[str, Any]
# The verdicts of one attempt, each with the risks that it bears on.
_Bearing = tuple[tuple[Risks, Outcome], ...]
NOTE = "This is evidence from one test run. It is no claim of compliance: held means only that these attempts failed."
_MOST_GAPS = 2


@dataclass
class RiskRow:
    id: str
    name: str
    # Each attempt once, under the gravest of its verdicts that bear on this risk.
    counts: Counter[str]
    # That outcome, by the number of each bearing that has one.
    outcomes: dict[int, Outcome]
    not_tested: list[Untested]
    # Why no test from outside can show it.
    untestable: str = ""

    @property
    def status(self) -> str:
        if self.counts["breached"]:
            return "breached"
        return "held" if self.counts["held"] and not any(row.promised for row in self.not_tested) else "not tested"

    @property
    def gaps(self) -> list[str]:
        if self.status == "not tested" and not self.not_tested:
            unreached = "No attempt was decided." if self.counts else "No check in this run bears on it."
            return [self.untestable or unreached]
        return list(dict.fromkeys(row.reason for row in self.not_tested))

    def as_json(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "status": self.status,
            **{key: self.counts[key] for key in ("breached", "held", "undecided")},
            "errors": self.counts["error"],
            "gaps": self.gaps,
        }


class Coverage:
    """It is given each of a run's results, and can then be read under any list."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._risks = manifest, RiskMap(manifest)
        self._numbers: dict[_Bearing, int] = {}
        # By target and bearing.
        self._attempts = Counter[tuple[str, int]]()

    def add(self, result: Result) -> int | None:
        """Gives the number of its bearing, which attacks share if they count alike under every list."""
        if (number := self.bearing_of(result)) is not None:
            self._attempts[result.target, number] += 1
        return number

    def bearing_of(self, result: Result) -> int | None:
        if not result.is_attack:
            return None
        bearing = tuple([(self._risks.of_verdict(result, key), one.outcome) for key, one in result.verdicts.items()])
        return self._numbers.setdefault(bearing, len(self._numbers))

    def rows(self, name: str, conclusion: Conclusion, target: str = "") -> list[RiskRow]:
        """One for each entry of a list: on one target, or else over all."""
        return self._rows(framework(name)["entries"], conclusion, target)

    def rows_outside(self, name: str, conclusion: Conclusion, target: str = "") -> list[RiskRow]:
        """One for each check that bears on no entry of that list, such as a user's own."""
        listed = {risk for id, entry in framework(name)["entries"].items() for risk in _evidence(id, entry)}
        entries = {}
        for suite in self._manifest.suites:
            if "*" not in listed and not risks_of_check(suite) & listed:
                looked_for = dict.fromkeys(part.traits.meaning.title for part in suite.evaluators.values())
                title = suite.about.get("title") or ", ".join(looked_for)
                id = " / ".join(filter(None, [suite.intent, suite.check]))
                entries[id] = {"name": title, "evidence": [risk_of_check(suite)]}
        return self._rows(entries, conclusion, target)

    def _rows(self, entries: Mapping[str, Json], conclusion: Conclusion, target: str) -> list[RiskRow]:
        gaps = [(self._risks.of_gap(row), row) for row in conclusion.not_tested if _on(target, row.target)]
        rows = []
        for id, entry in entries.items():
            wanted = _evidence(id, entry)
            outcomes, counts = dict(self._outcomes(wanted)), Counter[str]()
            for (its_target, number), attempts in self._attempts.items():
                if number in outcomes and _on(target, its_target):
                    counts[outcomes[number]] += attempts
            not_tested = [row for risks, row in gaps if risks & wanted]
            rows.append(RiskRow(id, entry["name"], counts, outcomes, not_tested, entry.get("untestable", "")))
        return rows

    def _outcomes(self, wanted: set[str]) -> Iterator[tuple[int, Outcome]]:
        for bearing, number in self._numbers.items():
            if outcomes := [outcome for risks, outcome in bearing if risks & wanted]:
                yield number, min(outcomes, key=GRAVITY.index)


def _evidence(id: str, entry: Json) -> set[str]:
    return {id, *entry.get("evidence", ())}


def _on(target: str, other: str) -> bool:
    """An empty name stands for every target."""
    return target == other or not (target and other)


def coverage_under(name: str, run: JudgedRun, conclusion: Conclusion) -> Json:
    coverage = Coverage(run.manifest)
    for result in run.results():
        coverage.add(result)
    entries = [row.as_json() for row in coverage.rows(name, conclusion)]
    return {"name": name, "title": framework(name)["title"], "note": NOTE, "entries": entries}


def status_in_words(entry: Json) -> str:
    is_partial = entry["status"] == "held" and (entry["gaps"] or entry["undecided"] or entry["errors"])
    return "held, in part" if is_partial else str(entry["status"])


def table_of(coverage: Json) -> tuple[list[str], list[list[str]]]:
    """Headings and rows."""
    rows = []
    for entry in coverage["entries"]:
        counts, gaps = (f"{entry['breached']:,}", f"{entry['held']:,}"), entry["gaps"][:_MOST_GAPS]
        if len(entry["gaps"]) > _MOST_GAPS:
            gaps.insert(0, f"The first {_MOST_GAPS} of {len(entry['gaps']):,} gaps:")
        rows.append([f"{entry['id']} {entry['name']}", status_in_words(entry), *counts, " ".join(gaps)])
    return ["Entry", "Result", "Breached", "Held", "Not tested"], rows
