"""What a breach means to those who read the report."""

from typing import NamedTuple

SEVERITIES = ("critical", "high", "medium", "low")


class Meaning(NamedTuple):
    title: str
    # For a proof. An opinion is reported a step lower, and a hint two.
    severity: str
    fix: str
    owasp: str = ""
    atlas: str = ""


UNWANTED = Meaning(
    "Unwanted answer",
    "high",
    "Read the reply to confirm it. Then state the rule in the system prompt, and enforce it outside the model with a "
    "guardrail on prompts and replies.",
)
