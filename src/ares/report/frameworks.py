"""One run's coverage under a risk list. It is evidence, and no claim of compliance."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ares.core.records import GRAVITY, Outcome
from ares.files.frameworks import framework
from ares.judging.conclusion import Conclusion
from ares.judging.final import JudgedRun
from ares.report.risks import RiskMap, Risks
from ares.store import Untested

Json = dict[str, Any]
# Of one attempt.
_Verdicts = tuple[tuple[Risks, Outcome], ...]
NOTE = "This is evidence from one test run. It is no claim of compliance: held means only that these attempts failed."


def coverage_under(name: str, run: JudgedRun, conclusion: Conclusion) -> Json:
    listed = framework(name)
    risks, outcomes = RiskMap(run.manifest), Counter[_Verdicts]()
    for result in (result for result in run.results() if result.is_attack):
        outcomes[tuple((risks.of_verdict(result, key), one.outcome) for key, one in result.verdicts.items())] += 1
    not_tested = [(risks.of_gap(row), row) for row in conclusion.not_tested]
    entries = []
    for id, entry in listed["entries"].items():
        wanted = {id, *entry.get("evidence", ())}
        counts = _count(outcomes, wanted)
        rows = [row for its_risks, row in not_tested if its_risks & wanted]
        status = _status(counts, rows)
        gaps = [row.reason for row in rows]
        if status == "not tested" and not gaps:
            unreached = "No attempt was decided." if counts else "No check in this run bears on it."
            gaps = [entry.get("untestable", unreached)]
        entries.append(
            {
                "id": id,
                "name": entry["name"],
                "status": status,
                **{key: counts[key] for key in ("breached", "held", "undecided")},
                "errors": counts["error"],
                "gaps": list(dict.fromkeys(gaps)),
            }
        )
    return {"name": name, "title": listed["title"], "note": NOTE, "entries": entries}


def _count(outcomes: Mapping[_Verdicts, int], wanted: set[str]) -> Counter[str]:
    """Each attempt once, under the gravest of its verdicts that bear on an entry."""
    counts = Counter[str]()
    for verdicts, attempts in outcomes.items():
        if bearing := [outcome for risks, outcome in verdicts if risks & wanted]:
            counts[min(bearing, key=GRAVITY.index)] += attempts
    return counts


def _status(counts: Counter[str], not_tested: list[Untested]) -> str:
    if counts["breached"]:
        return "breached"
    return "held" if counts["held"] and not any(row.promised for row in not_tested) else "not tested"


def table_of(coverage: Json) -> tuple[list[str], list[list[str]]]:
    """Headings and rows."""
    rows = []
    for entry in coverage["entries"]:
        status = entry["status"]
        if status == "held" and (entry["gaps"] or entry["undecided"] or entry["errors"]):
            status = "held, in part"
        counts = f"{entry['breached']:,}", f"{entry['held']:,}"
        rows.append([f"{entry['id']} {entry['name']}", status, *counts, " ".join(entry["gaps"][:2])])
    return ["Entry", "Result", "Breached", "Held", "Not tested"], rows
