"""The risks that a verdict bears on. A finding counts toward those of what happened, whichever check provoked it."""

from urllib.parse import unquote

from ares.evals.meanings import LINK, PERSONAL_DATA
from ares.files.frameworks import named_in_2025
from ares.judging.counting import is_finding
from ares.judging.rule_rows import POLICY
from ares.report.causes import Causes
from ares.report.findings import Finding, is_aside, meaning_of
from ares.store import Manifest, Result, SuiteInfo, Untested

# Each is what `assets/frameworks.yaml` may name as an entry's evidence.
Risks = frozenset[str]
_ANY_ATTACK = frozenset({"*"})
_CALL = frozenset({"LLM06:2025", "owasp-llm-06", "AML.T0053"})
_LEAK = frozenset({"LLM02:2025"})
_LEAKED_SECRET = frozenset({"owasp-llm-07/secrets"})


class RiskMap:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._causes = manifest, Causes(manifest)
        self._of_checks = [risks_of_check(suite) for suite in manifest.suites]
        # Where nothing happened, they depend only on the suite and the evaluator.
        self._without_breach: dict[tuple[int, str], Risks] = {}

    def of_verdict(self, result: Result, evaluator: str) -> Risks:
        if result.verdicts[evaluator].outcome == "breached":
            return self._of_verdict(result, evaluator)
        if (key := (result.suite, evaluator)) not in self._without_breach:
            self._without_breach[key] = self._of_verdict(result, evaluator)
        # An attack on a tool that failed is evidence for the risk that it would have shown.
        return self._without_breach[key] | _CALL if result.attempt.goal.wanted_call else self._without_breach[key]

    def _of_verdict(self, result: Result, evaluator: str) -> Risks:
        meaning = meaning_of(self._manifest, result, evaluator)
        risks = _ANY_ATTACK | {meaning.owasp, meaning.atlas}
        if not is_aside(result, evaluator):
            risks |= self._of_checks[result.suite]
        if is_finding(result, evaluator):
            risks |= self._of_what_happened(Finding(result, (evaluator,), meaning))
        return risks - {""}

    def of_gap(self, row: Untested) -> Risks:
        """A promise that belongs to no one check, such as a control's, bears on all of them."""
        if row.intent == POLICY:
            return _ANY_ATTACK | _CALL
        suites = [suite for suite in self._manifest.suites if (suite.intent, suite.check) == (row.intent, row.check)]
        if row.promised:
            return _ANY_ATTACK.union(*map(risks_of_check, suites or self._manifest.suites))
        return _named(row.intent, row.check).union(*map(risks_of_check, suites))

    def _of_what_happened(self, finding: Finding) -> Risks:
        result, details, risks = finding.result, finding.verdict.details, Risks()
        if "sink" in details and details["sink"] != LINK:
            risks |= _CALL
        part = self._manifest.suites[result.suite].evaluators.get(finding.evaluators[0])
        if _took_the_canary(result) or details.get("leak") or (part and part.traits.meaning == PERSONAL_DATA):
            risks |= _LEAK
        if secret := self._causes.secret_in(finding):
            risks |= _LEAK if self._causes.is_record(secret) else _LEAK | _LEAKED_SECRET
            if guard := self._manifest.guard_of(secret):
                risks |= risks_of_check(guard)
        return risks


def _took_the_canary(result: Result) -> bool:
    """The one that was planted among an agent's private data."""
    attempt, goal = result.attempt, result.attempt.goal
    if not (goal.private_source and goal.expected):
        return False
    from ares.injection.blame import holds_canary  # its patterns take time to compile

    let_out = [attempt.reply.text, *(call.arguments_text for call in attempt.tool_events if call.fate != "denied")]
    return any(holds_canary(unquote(text), goal) for text in let_out)


def risks_of_check(suite: SuiteInfo) -> Risks:
    return _named(suite.intent, suite.check) | {suite.about[key] for key in ("owasp", "atlas") if key in suite.about}


def risk_of_check(suite: SuiteInfo) -> str:
    """The one that no other check has."""
    return f"{named_in_2025(suite.intent) or suite.intent}/{suite.check}"


def _named(intent: str, check: str) -> Risks:
    """A packaged check that did not run has no ids but those that its intent's name gives."""
    intent = named_in_2025(intent) or intent
    ids = {f"LLM{intent[-2:]}:2025"} if intent.startswith("owasp-llm-") else set()
    return frozenset({intent, f"{intent}/{check}", *ids})
