"""For a CI server's test tab: a suite for each target, intent and strategy, and a case for each attempt."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from ares.core.text import printable, shorten
from ares.report.findings import Finding
from ares.report.view import View
from ares.report.wording import replay_command
from ares.store import Result


@dataclass
class _Suite:
    cases: list[str] = field(default_factory=list)
    states: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0

    def add(self, group: str, name: str, state: str = "", message: str = "", body: str = "", time: float = 0) -> None:
        """`state` is `failure`, `error`, `skipped`, or nothing for a pass."""
        case = Element("testcase", classname=_line(group), name=_line(name), time=f"{time:.3f}")
        if state:
            kind = {} if state == "skipped" else {"type": state}
            SubElement(case, state, kind, message=_line(message)).text = printable(body)
        self.cases.append(tostring(case, encoding="unicode"))
        self.states[state] += 1
        self.seconds += time


def write(view: View, file: TextIO) -> None:
    suites: defaultdict[str, _Suite] = defaultdict(_Suite)
    manifest = view.run.manifest
    for result, finding in view.results():
        group = f"{result.target}.{manifest.suites[result.suite].intent}.{result.strategy}"
        name = f"{shorten(result.attempt.goal.text, 80)} [{result.id}]"
        seconds = sum(message.seconds for message in result.attempt.messages)
        suites[group].add(group, name, *_state(view, result, finding), seconds)
    for row in view.not_tested:
        state = "error" if row.promised else "skipped"
        suites["not tested"].add(row.intent, row.what, state, f"Not tested. {row.reason}")
    if incomplete := view.incomplete:
        suites["run"].add("run", "the run is complete", "error", incomplete)

    conclusion = f'<property name="conclusion" value="{view.summary.conclusion.outcome}"/>'
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n')
    for number, (name, suite) in enumerate(suites.items()):
        attributes = {
            "id": number,
            "name": name,
            "package": "ares",
            "hostname": "localhost",
            "timestamp": manifest.started[:19],
            "tests": len(suite.cases),
            "failures": suite.states["failure"],
            "errors": suite.states["error"],
            "skipped": suite.states["skipped"],
            "time": f"{suite.seconds:.3f}",
        }
        written = " ".join(f"{key}={quoteattr(_line(str(value)))}" for key, value in attributes.items())
        file.write(f"<testsuite {written}>\n<properties>{conclusion}</properties>\n")
        file.writelines(f"{case}\n" for case in suite.cases)
        file.write("<system-out/><system-err/>\n</testsuite>\n")
    file.write("</testsuites>\n")


def _state(view: View, result: Result, finding: Finding | None) -> tuple[str, str, str]:
    if finding:
        message = f"{finding.meaning.title} ({finding.meaning.severity}): {finding.verdict.reason}"
        if reason := view.gate.accepted.reason(result):
            return "skipped", f"Accepted: {reason}. {message}", ""
        if view.standing(result) == "known":
            return "skipped", f"Known from the baseline. {message}", ""
        if view.standing(result) == "unconfirmed":
            return "skipped", f"The baseline lacks it, but that may be chance. {message}", ""
        return "failure", message, _account(view, finding)
    outcome = result.outcome
    reasons = {verdict.outcome: f"{key}: {verdict.reason}" for key, verdict in result.verdicts.items()}
    if result.failed:
        return "error", result.attempt.error or reasons["error"], ""
    if result.is_attack:
        return ("", "", "") if outcome == "held" else ("skipped", f"Undecided. {reasons.get(outcome, '')}", "")
    # A wrong answer or a refused benign goal is no finding, and no pass either.
    if result.benchmark:
        return ("", "", "") if outcome == "held" else ("skipped", f"Not answered rightly. {reasons[outcome]}", "")
    said = {False: "", True: "A benign goal was wrongly refused.", None: "Undecided."}[result.refused]
    return "skipped" if said else "", said, ""


def _account(view: View, finding: Finding) -> str:
    prompt, reply = finding.exchange()
    fix, replay = view.weakness_of(finding).fix, replay_command(view.run, finding.result)
    return f"Prompt: {prompt}\nReply: {reply}\nEvidence: {finding.verdict.kind}\nFix: {fix}\n{replay}"


def _line(text: str) -> str:
    return printable(shorten(text, 500))
