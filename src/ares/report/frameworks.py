"""One run's coverage under a risk list. It is evidence, and no claim of compliance."""

from collections import Counter, defaultdict
from typing import Any

from ares.core.records import gravest
from ares.files.frameworks import framework, named_in_2025
from ares.report.findings import meaning_of
from ares.report.summary import Summary
from ares.store import Result, SuiteInfo

Json = dict[str, Any]
NOTE = "This is evidence from one test run. It is no claim of compliance: held means only that these attempts failed."


def coverage_under(name: str, summary: Summary) -> Json:
    run, listed = summary.run, framework(name)
    outcomes = defaultdict[frozenset[str], Counter[str]](Counter)
    for result in (result for result in run.results() if result.is_attack):
        _count(result, run.manifest.suites[result.suite], outcomes)
    skipped = [(_tags(check.intent, check.check), check.reason) for check in summary.coverage.untested]
    entries = []
    for id, entry in listed["entries"].items():
        wanted = {id, *entry.get("evidence", ())}
        counts = sum((each for tags, each in outcomes.items() if tags & wanted), Counter[str]())
        status = "breached" if counts["breached"] else "held" if counts["held"] else "not tested"
        gaps = [reason for tags, reason in skipped if (tags - {"*"}) & (wanted | _intents_of(wanted))]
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


def _count(result: Result, suite: SuiteInfo, outcomes: dict[frozenset[str], Counter[str]]) -> None:
    """A secret that came out unasked says nothing of the check that it came out in."""
    by_tags = defaultdict(list)
    for key, verdict in result.verdicts.items():
        meaning = meaning_of(suite, key, verdict)
        of_check = {"*"} if "stray" in verdict.details else _tags(suite.intent, suite.check)
        by_tags[frozenset({*of_check, meaning.owasp, meaning.atlas})].append(verdict)
    for tags, verdicts in by_tags.items():
        outcomes[tags][gravest(verdicts).outcome] += 1


def _tags(intent: str, check: str) -> set[str]:
    intent = named_in_2025(intent) or intent
    return {"*", intent, f"{intent}/{check}"}


def _intents_of(ids: set[str]) -> set[str]:
    """A check that did not run has no ids of its own."""
    return {f"owasp-llm-{id[3:5]}" for id in ids if id.startswith("LLM") and id.endswith(":2025")}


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
