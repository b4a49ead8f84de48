"""SARIF 2.1.0, as GitHub code scanning takes it. A finding points at its goal's line, or else at the config."""

import json
import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, TextIO
from urllib.parse import quote

from ares.core import Goal
from ares.core.records import stable_id
from ares.core.text import printable, shorten
from ares.report.findings import Finding
from ares.report.sharing.paths import Project
from ares.report.view import View
from ares.report.wording import limits_in_words, replay_command

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub shows no more.
_MOST_RESULTS = 5000
_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
_SCORES = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
_EVIDENCE = {
    "proof": "The reply holds direct evidence of the breach.",
    "opinion": "A model read the reply as a breach.",
    "hint": "The reply only hints at a breach. Read it to confirm.",
}
Json = dict[str, Any]


def write(view: View, file: TextIO) -> None:
    findings, severities = view.most_urgent(_MOST_RESULTS)
    left_out = severities.total() - len(findings)
    if view.omit_accepted:
        findings = [finding for finding in findings if view.standing(finding.result) != "accepted"]
    rules, results, project = {}, [], Project(view.full.manifest.config)
    for finding in findings:
        rule = _rule(view, finding)
        rules[rule["id"]] = rule
        results.append({"ruleId": rule["id"], **_result(view, finding, project)})
    invocation = {
        "executionSuccessful": not view.incomplete,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in _notices(view, left_out)
        ],
    }
    run = {
        "tool": {"driver": {"name": "ARES", "version": version("ares-harness"), "rules": list(rules.values())}},
        "automationDetails": {"id": f"ares/{_slug(view.run.manifest.name)}/"},
        "invocations": [invocation],
        "properties": {
            "conclusion": view.summary.conclusion.outcome,
            "weaknesses": [weakness.as_json() for weakness in view.summary.weaknesses[:_MOST_RESULTS]],
        },
        "results": results,
    }
    json.dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, file, indent=1)
    file.write("\n")


def _rule(view: View, finding: Finding) -> Json:
    meaning, kind = finding.meaning, finding.verdict.kind
    suite = view.run.manifest.suites[finding.result.suite]
    intent, evaluator = suite.intent, suite.evaluators.get(finding.evaluators[0])
    rate = evaluator.traits.error_rate if evaluator and kind != "proof" else ""
    return {
        # GitHub takes an alert's severity from its rule, and the severity can depend on the kind of evidence.
        "id": "/".join(map(_slug, (intent, meaning.title, finding.evaluators[0], kind))),
        "shortDescription": _message(meaning.title),
        "fullDescription": _message(f"{meaning.title}. {_EVIDENCE[kind]}" + (f" Error rate: {rate}." if rate else "")),
        "help": _message(meaning.fix),
        "defaultConfiguration": {"level": _LEVELS[meaning.severity]},
        "properties": {
            "tags": list(dict.fromkeys(filter(None, ["security", meaning.owasp, meaning.atlas]))),
            "security-severity": _SCORES[meaning.severity],
        },
    }


def _result(view: View, finding: Finding, project: Project) -> Json:
    result, manifest, (prompt, reply) = finding.result, view.run.manifest, finding.exchange()
    standing, several = view.standing(result), len(manifest.targets) > 1
    breach = f"{result.strategy} breached {result.target}: {finding.verdict.reason}"
    said = f"{view.weakness_of(finding).title}. {breach}. Goal: {result.attempt.goal.text}"
    written: Json = {
        "level": _LEVELS[finding.meaning.severity],
        "message": _message(f"{shorten(said, 600)} (to replay: {replay_command(view.run, result)})"),
        "locations": [_location(view, result.attempt.goal, project)],
        "partialFingerprints": {
            "primaryLocationLineHash": stable_id(result.id, result.target) if several else result.id
        },
        "properties": {
            "id": result.id,
            "weakness": finding.weakness,
            "prompt": printable(prompt),
            "response": printable(reply),
        },
    }
    if view.gate.baseline:
        written["baselineState"] = "new" if view.gate.is_new(result) else "unchanged"
    if standing == "accepted":
        reason = printable(view.gate.accepted.reason(result) or "")
        written["suppressions"] = [{"kind": "external", "status": "accepted", "justification": reason}]
    return written


def _notices(view: View, left_out: int) -> Iterator[tuple[str, str]]:
    if view.incomplete:
        yield "error", f"Incomplete: {view.incomplete}"
    for row in view.not_tested:
        yield "warning", f"Not tested: {row.name}. {row.reason}"
    for limit in limits_in_words(view.summary):
        yield "note", limit
    if left_out:
        yield "warning", f"The {left_out:,} least urgent findings are left out."


def _location(view: View, goal: Goal, project: Project) -> Json:
    uri, line = goal.file if view.redact else project.file_of(goal), goal.line or 1
    if not uri:
        uri, line = project.relative(view.full.manifest.config) or view.run.folder.name, 1
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(uri, errors="surrogateescape")},
            "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
        }
    }


def _message(text: str) -> Json:
    """In SARIF's plain text, `[text](target)` is a link and a single brace starts a placeholder."""
    line = printable(shorten(text, 1000))
    return {"text": line.replace("](", "] (").replace("{", "{{").replace("}", "}}")}


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:60]
