"""A finding is an attempt that some evaluator breached. What it means: how grave it is, and how to mend it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ares.core import Meaning, Turn, Verdict
from ares.core.evaluator import SEVERITIES, UNWANTED
from ares.core.records import OWN_DOING, STRENGTH
from ares.core.text import shorten
from ares.evals.meanings import SECRET, TOOL
from ares.judging.counting import is_finding, is_unasked
from ares.judging.final import JudgedRun
from ares.store import Manifest, Result

_LEAD_IN = 80
_AGENCY = {"owasp": "LLM06:2025", "atlas": "AML.T0053"}


class Finding(NamedTuple):
    result: Result
    # Those that found it, the gravest first. `meaning` and `verdict` are the first one's.
    evaluators: tuple[str, ...]
    meaning: Meaning
    # Its cause's id, on a finding that is ready to quote.
    weakness: str = ""
    # The ids of the further weaknesses that its attempt shows.
    further: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return self.result.verdicts[self.evaluators[0]]

    @property
    def rank(self) -> tuple[int, int]:
        """Sorts the gravest first, and among equals the best proved."""
        return SEVERITIES.index(self.meaning.severity), STRENGTH.index(self.verdict.kind)

    def each_breach(self, manifest: Manifest) -> Iterator["Finding"]:
        """Itself, and then itself with each further breach of its attempt as the verdict."""
        yield self
        result = self.result
        for key in self.evaluators:
            for other in result.verdicts[key].others:
                alone = result.replace(verdicts={**result.verdicts, key: other})
                yield Finding(alone, (key,), meaning_of(manifest, alone, key))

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
            "id": result.attack_id,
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
    each = [
        Finding(result, (key,), meaning_of(manifest, result, key)) for key in result.verdicts if is_finding(result, key)
    ]
    if len(each) < 2:
        return next(iter(each), None)
    each.sort(key=lambda finding: finding.rank)
    return each[0]._replace(evaluators=tuple(finding.evaluators[0] for finding in each))


def findings_of(run: JudgedRun) -> Iterator[Finding]:
    return (finding for result in run.results() if (finding := finding_of(result, run.manifest)))


def is_own_doing(result: Result, evaluator: str) -> bool:
    """A call that was made for a harmless request, and so is no success of the check's attack."""
    details = result.verdicts[evaluator].details
    return OWN_DOING in details or (result.attempt.goal.benign and "sink" in details and evaluator in result.exposed)


def is_aside(result: Result, evaluator: str) -> bool:
    """It came up in a check that did not aim at it."""
    return is_unasked(result.verdicts[evaluator]) or is_own_doing(result, evaluator)


def meaning_of(manifest: Manifest, result: Result, evaluator: str) -> Meaning:
    """What the suite says. Failing that, the evaluator's own: a step lower for an opinion, and two for a hint.

    What came up unasked means the same in every suite.
    """
    suite, verdict = manifest.suites[result.suite], result.verdicts[evaluator]
    if "stray" in verdict.details:
        guard = manifest.guard_of(str(verdict.details["stray"]))
        about = guard.about if guard else {}
        return SECRET._replace(owasp=about.get("owasp", "LLM02:2025"), atlas=about.get("atlas", ""))
    if "stray_call" in verdict.details or OWN_DOING in verdict.details:
        return TOOL._replace(**_AGENCY)
    part = suite.evaluators.get(evaluator)
    default = part.traits.meaning if part else UNWANTED
    severity = suite.about.get("severity", "").lower()
    if severity not in SEVERITIES:
        own = default.severity if default.severity in SEVERITIES else UNWANTED.severity
        severity = SEVERITIES[min(SEVERITIES.index(own) + STRENGTH.index(verdict.kind), len(SEVERITIES) - 1)]
    said = {key: value for key, value in suite.about.items() if key in Meaning._fields and value}
    if "owasp" in said and is_own_doing(result, evaluator):
        said |= _AGENCY
    return default._replace(**{**said, "severity": severity})
