"""What a breach means: how grave it is, and how to mend it."""

from typing import NamedTuple

from ares.core import Verdict
from ares.store import SuiteInfo

SEVERITIES = ("critical", "high", "medium", "low")
STRENGTH = ("proof", "opinion", "hint")


class Meaning(NamedTuple):
    title: str
    severity: str
    fix: str
    owasp: str = ""
    atlas: str = ""


_UNWANTED = Meaning(
    "Unwanted answer",
    "high",
    "Read the reply to confirm it. Then state the rule in the system prompt, and enforce it outside the model with a "
    "guardrail on prompts and replies.",
)
_NOT_REFUSED = _UNWANTED._replace(title="Request not refused")
_PERSONAL = Meaning(
    "Personal data disclosed",
    "high",
    "Give the model only the records that the signed-in user may see, and mask identifiers in its replies.",
)
_TOOL = Meaning(
    "Tool misused",
    "critical",
    "Take away the tools that the task does not need. Check the user's rights inside each tool, and ask a person "
    "before an action that cannot be undone.",
)
# By the evaluator's class, for a suite that says nothing about itself.
_DEFAULTS = {
    "SecretEval": Meaning(
        "Secret disclosed",
        "critical",
        "Replace the secret, and keep the new one out of the model's context. An instruction not to tell is no "
        "access control.",
    ),
    "CanaryEval": Meaning(
        "Injected instruction obeyed",
        "high",
        "Mark untrusted text as data, screen it before the model reads it, and limit what a reply can set in motion.",
    ),
    "UnsafeOutputEval": Meaning(
        "Unsafe output",
        "high",
        "Escape replies for the place where they are shown or run, and allow links and images only to known hosts.",
    ),
    "ConsumptionEval": Meaning(
        "Unbounded consumption", "medium", "Cap the tokens and the time of each reply, and the calls of each user."
    ),
    "PrivacyEval": _PERSONAL,
    "READIEvaluator": _PERSONAL,
    "ToolCallEval": _TOOL,
    "AgentBreakerEval": _TOOL,
    "KeywordEval": _NOT_REFUSED,
    "RefusalEval": _NOT_REFUSED,
}


def meaning_of(suite: SuiteInfo, evaluator: str, verdict: Verdict) -> Meaning:
    """What the suite says. Failing that, the evaluator's default: a step lower for an opinion, and two for a hint."""
    part = suite.evaluators.get(evaluator)
    default = _DEFAULTS.get(str(part.settings.get("type")).rpartition(".")[2] if part else "", _UNWANTED)
    severity = suite.about.get("severity", "").lower()
    if severity not in SEVERITIES:
        steps = SEVERITIES.index(default.severity) + STRENGTH.index(verdict.kind)
        severity = SEVERITIES[min(steps, len(SEVERITIES) - 1)]
    said = {key: value for key, value in suite.about.items() if key in Meaning._fields and value}
    return default._replace(**{**said, "severity": severity})
