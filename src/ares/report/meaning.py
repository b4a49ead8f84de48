"""What a breach means: how grave it is, and how to mend it."""

from ares.core import Meaning, Verdict
from ares.core.meaning import SEVERITIES, UNWANTED
from ares.core.records import STRENGTH
from ares.evals.meanings import SECRET
from ares.store import SuiteInfo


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
