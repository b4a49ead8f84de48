"""The page's rows of risks, under each list that it can switch to."""

from ares.files.frameworks import NAMES, framework
from ares.report.dashboard.page import Json
from ares.report.frameworks import NOTE, Coverage, RiskRow, status_in_words
from ares.report.view import View
from ares.store import Manifest, Untested


def risk_lists(view: View, coverage: Coverage) -> Json:
    manifest, conclusion = view.full.manifest, view.summary.conclusion
    gap_numbers = {row: number for number, row in enumerate(view.not_tested)}

    def rows(name: str, target: str = "") -> list[RiskRow]:
        outside = coverage.rows_outside(name, conclusion, target)
        return [*coverage.rows(name, conclusion, target), *outside]

    def risk_list(name: str) -> Json:
        by_target = {target: rows(name, target) for target in manifest.targets if manifest.named(target)}
        entries = [
            _entry(row, {target: its[place] for target, its in by_target.items()}, gap_numbers)
            for place, row in enumerate(rows(name))
        ]
        return {"name": name, "title": framework(name)["title"], "entries": entries}

    return {"first": view.framework_name or _fitting(manifest), "note": NOTE, "lists": list(map(risk_list, NAMES))}


def _fitting(manifest: Manifest) -> str:
    """The list that the run's intents were written for."""
    if "owasp-agentic" in manifest.name:
        return "owasp-agentic"
    is_of_2026 = any(suite.about.get("owasp", "").endswith(":2026") for suite in manifest.suites)
    return "owasp-llm-2026" if is_of_2026 else "owasp-llm-2025"


def _entry(row: RiskRow, by_target: dict[str, RiskRow], gap_numbers: dict[Untested, int]) -> Json:
    shown_by = ("undecided", "error") if row.status == "not tested" else (row.status,)
    return {
        "id": row.id,
        "name": row.name,
        "status": status_in_words(row.as_json()),
        "targets": {target: status_in_words(its.as_json()) for target, its in by_target.items()},
        "counts": row.counts,
        # The attempts that are its evidence.
        "bearings": [number for number, outcome in row.outcomes.items() if outcome in shown_by],
        # Places in the page's list of what was not tested; or, where that says nothing of it, the reason.
        "gaps": [gap_numbers[gap] for gap in row.not_tested],
        "why": "" if row.not_tested else "".join(row.gaps),
    }
