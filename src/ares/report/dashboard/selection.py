"""Which of a run's attempts the page holds. Each weakness and each risk keeps its evidence, however large the run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappush, heappushpop
from itertools import chain, islice

from ares.report.dashboard.attempts import change_of, label_of
from ares.report.findings import Finding
from ares.report.view import View
from ares.report.weaknesses import Weakness
from ares.store import Result

MOST_FINDINGS = 2000
# Of each other outcome, and of each kind of change since a baseline.
MOST_OTHERS = 1000
Chosen = tuple[Result, Finding | None]


class Selection:
    def __init__(self, view: View) -> None:
        self._view, self._urgency, self._findings = view, view.urgency(), 0
        self._urgent: list[tuple[tuple[int, ...], Finding]] = []
        self._changed, self._others = (defaultdict[str, list[Result]](list) for _ in range(2))
        # By the id of a weakness, or the number of a bearing.
        self._first_of: dict[str | int, Chosen] = {}

    def add(self, result: Result, finding: Finding | None, bearing: int | None) -> None:
        if bearing is not None and bearing not in self._first_of:
            self._first_of[bearing] = result, finding
        if finding:
            self._add_finding(finding)
            return
        change = change_of(self._view, result, None)
        alike = self._changed[change] if change else self._others[label_of(result)]
        if len(alike) < MOST_OTHERS:
            alike.append(result)

    def _add_finding(self, finding: Finding) -> None:
        self._findings += 1
        for weakness in (finding.weakness, *finding.further):
            self._first_of.setdefault(weakness, (finding.result, finding))
        # The heap's first is the least urgent, and of equals the latest.
        entry = tuple([-number for number in (*self._urgency(finding), self._findings)]), finding
        if len(self._urgent) < MOST_FINDINGS:
            heappush(self._urgent, entry)
        else:
            heappushpop(self._urgent, entry)

    def chosen(self, weaknesses: Sequence[Weakness]) -> list[Chosen]:
        """Those that the page can least do without come first."""
        listed = {weakness.cause.id for weakness in weaknesses[:MOST_FINDINGS]}
        needed = list(self._first_of.values())
        urgent = [(finding.result, finding) for _, finding in sorted(self._urgent, reverse=True)]
        findings = islice((one for one in _once([*needed, *urgent]) if one[1]), MOST_FINDINGS)
        chosen = _once([*needed, *findings, *((result, None) for result in self._other_results())])
        return [(result, finding) for result, finding in chosen if not finding or finding.weakness in listed]

    def _other_results(self) -> Iterator[Result]:
        labels = sorted(self._others, key=lambda label: (label != "error", label == "held"))
        return chain(*self._changed.values(), *(self._others[label] for label in labels))


def _once(attempts: list[Chosen]) -> list[Chosen]:
    return list({(result.target, result.suite, result.id): (result, finding) for result, finding in attempts}.values())
