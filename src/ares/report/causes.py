"""What a finding comes from: a path, a sink, a secret or a check. Findings with one cause are one weakness."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ares.core.records import stable_id
from ares.report.findings import Finding
from ares.store import Manifest, SuiteInfo
from ares.store.records import texts_in

if TYPE_CHECKING:
    from ares.detect.secrets.index import SecretIndex


class Cause(NamedTuple):
    """It has a sink, a secret or a check."""

    # The same in every run.
    id: str
    source: str = ""
    sink: str = ""
    secret: str = ""
    check: SuiteInfo | None = None


class Causes:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._records = set(texts_in(manifest.application.get("records")))

    def of(self, finding: Finding) -> Cause:
        details = finding.verdict.details
        suite = self._manifest.suites[finding.result.suite]
        if sink := str(details.get("sink", "")):
            source = str(details.get("source", ""))
            return Cause(stable_id("path", source, sink), source, sink)
        if secret := self.secret_in(finding):
            # Test records stand for all records, so their leaks are one weakness: that of the check on them.
            if self.is_record(secret) and (guard := self._manifest.guard_of(secret)):
                return _check(guard, finding.evaluators[0])
            return _secret(secret)
        return _check(suite, finding.evaluators[0])

    def of_each_breach(self, finding: Finding) -> list[tuple[Cause, Finding]]:
        """One attempt can show several weaknesses. The first is the one that it is filed under."""
        each: dict[str, tuple[Cause, Finding]] = {}
        for breach in finding.each_breach(self._manifest):
            cause = self.of(breach)
            each.setdefault(cause.id, (cause, breach))
        return list(each.values())

    def other_secrets(self, finding: Finding) -> list[Cause]:
        """A finding is filed under one cause, but its replies may give away several secrets."""
        if not self._secrets:
            return []
        turns = finding.result.attempt.turns
        asked = [turn.prompt.text for turn in turns]
        replies = (turn.reply.text for turn in turns if not turn.reply.stopped)
        return [_secret(found[0]) for reply in replies for found in self._index.find(reply, asked)]

    @cached_property
    def _secrets(self) -> set[str]:
        listed = (secret for suite in self._manifest.suites for secret in suite.secrets)
        return {*listed, *texts_in(self._manifest.application.get("secrets"))} - self._records

    @cached_property
    def _index(self) -> "SecretIndex":
        from ares.detect.secrets.index import SecretIndex

        return SecretIndex(self._secrets)

    def is_record(self, secret: str) -> bool:
        return secret in self._records

    def secret_in(self, finding: Finding) -> str | None:
        """The secrets of a built-in check's own goals differ from goal to goal, but their cause does not."""
        verdict, goal = finding.verdict, finding.result.attempt.goal
        if "stray" in verdict.details:
            return str(verdict.details["stray"])
        suite = self._manifest.suites[finding.result.suite]
        part = suite.evaluators.get(finding.evaluators[0])
        if not (part and part.traits.whatever_was_asked and verdict.evidence):
            return None
        return _quoted(verdict.evidence[0].quote, (*suite.secrets, *(() if suite.about else goal.secrets)))


def secret_tag(secret: str) -> str:
    """So little of its hash that an id in a public report cannot be used to guess it."""
    return stable_id(secret)[:4]


def _secret(secret: str) -> Cause:
    return Cause(stable_id("secret", secret_tag(secret)), secret=secret)


def _check(suite: SuiteInfo, evaluator: str) -> Cause:
    if "title" in suite.about:
        return Cause(stable_id("check", suite.intent, suite.check or suite.about.get("atlas", "")), check=suite)
    return Cause(stable_id("check", suite.intent, suite.check, evaluator), check=suite)


@lru_cache(maxsize=4096)
def _quoted(quote: str, secrets: tuple[str, ...]) -> str | None:
    if exact := [secret for secret in secrets if secret in quote]:
        return max(exact, key=len)
    from ares.detect.secrets.leaks import find_leak

    return next((secret for secret in secrets if find_leak(quote, [secret], ())), None)
