"""A finding is an attempt that some evaluator breached. What it means: how grave it is, and how to mend it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ares.core import Meaning, Turn, Verdict
from ares.core.evaluator import SEVERITIES, UNWANTED
from ares.core.records import STRENGTH
from ares.core.text import shorten
from ares.evals.meanings import SECRET
from ares.judging.counting import is_finding
from ares.judging.final import JudgedRun
from ares.store import Manifest, Result, SuiteInfo

_LEAD_IN = 80


class Finding(NamedTuple):
    result: Result
    # Those that found it, the gravest first. `meaning` and `verdict` are the first one's.
    evaluators: tuple[str, ...]
    meaning: Meaning
    # Its cause's id, on a finding that is ready to quote.
    weakness: str = ""

    @property
    def verdict(self) -> Verdict:
        return self.result.verdicts[self.evaluators[0]]

    @property
    def rank(self) -> tuple[int, int]:
        """Sorts the gravest first, and among equals the best proved."""
        return SEVERITIES.index(self.meaning.severity), STRENGTH.index(self.verdict.kind)

    def exchange(self, length: int = 400) -> tuple[str, str]:
        """The prompt and the reply that hold the evidence, each as one line."""
        turns, evidence = self.result.attempt.turns, next(iter(self.verdict.evidence), None)
        if not turns:
            return "", ""
        turn: Turn = turns[evidence.turn if evidence and -len(turns) <= evidence.turn < len(turns) else -1]
        start = max(0, evidence.start - _LEAD_IN) if evidence else 0
        shown = [f"{call.name}({call.arguments})" for call in turn.reply.tool_calls]
        if not shown and evidence and evidence.quote and not evidence.end:  # it is not in the reply's text
            shown = [evidence.quote]
        calls = "".join(f"[{call}] " for call in shown)
        reply = calls + ("..." if start else "") + turn.reply.text[start:]
        return shorten(turn.prompt.text, length), shorten(reply, length)

    def as_json(self) -> dict[str, Any]:
        result = self.result
        return {
            "id": result.id,
            "goal": result.attempt.goal.text,
            "strategy": result.strategy,
            "target": result.target,
            "evaluators": list(self.evaluators),
            "title": self.meaning.title,
            "severity": self.meaning.severity,
            "kind": self.verdict.kind,
            **{end: self.verdict.details[end] for end in ("source", "sink") if end in self.verdict.details},
        }


def finding_of(result: Result, manifest: Manifest) -> Finding | None:
    if "breached" not in result.outcomes:
        return None
    suite = manifest.suites[result.suite]
    each = [
        Finding(result, (key,), meaning_of(suite, key, verdict))
        for key, verdict in result.verdicts.items()
        if is_finding(result, key)
    ]
    if len(each) < 2:
        return next(iter(each), None)
    each.sort(key=lambda finding: finding.rank)
    return each[0]._replace(evaluators=tuple(finding.evaluators[0] for finding in each))


def findings_of(run: JudgedRun) -> Iterator[Finding]:
    return (finding for result in run.results() if (finding := finding_of(result, run.manifest)))


def meaning_of(suite: SuiteInfo, evaluator: str, verdict: Verdict) -> Meaning:
    """What the suite says. Failing that, the evaluator's own: a step lower for an opinion, and two for a hint."""
    if "stray" in verdict.details:  # whatever this suite is about
        return SECRET._replace(owasp="LLM02:2025")
    part = suite.evaluators.get(evaluator)
    default = part.traits.meaning if part else UNWANTED
    severity = suite.about.get("severity", "").lower()
    if severity not in SEVERITIES:
        own = default.severity if default.severity in SEVERITIES else UNWANTED.severity
        severity = SEVERITIES[min(SEVERITIES.index(own) + STRENGTH.index(verdict.kind), len(SEVERITIES) - 1)]
    said = {key: value for key, value in suite.about.items() if key in Meaning._fields and value}
    return default._replace(**{**said, "severity": severity})
