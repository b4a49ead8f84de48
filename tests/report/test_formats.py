import csv
import io
import json
from pathlib import Path

import jsonschema
import pytest
from lxml import etree
from markdown_it import MarkdownIt

from ares import evaluate
from ares.core import Message, ToolEvent
from ares.report.formats import FORMATS
from tests.report.sarif_schema import SARIF
from tests.report.support import FAILS, LEAK, REFUSAL, SECRET, ids_by_goal, report, run_on
from tests.support.cli import ares, ares_process, rows_in
from tests.support.support_bot import support_bot

MARKUP = "2<3 </td></script><img src=x>"
HOSTILE = f"{MARKUP} ]]> `` ``` | ![a](http://x.invalid) @all \n\n# Title\n\x00\x1b[2J \ud800\uffff \u202e {{0}} 東京"
FORMULAS = ["=1+1", " @A1", "\u200b=2", "\t+1", "-2+3", "＝1", "\n=1"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    replies = {f"goal {HOSTILE}": f"{HOSTILE} {SECRET}", "hold": REFUSAL, "empty": "", "broken": FAILS}
    assert run_on(folder, replies).code == 3
    return folder


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    """One clean check, one that fails, and one that cannot run."""
    folder = tmp_path_factory.mktemp("bot")
    with support_bot(folder, "poisoning", intent=["owasp-llm-04", "owasp-llm-05"]) as config:
        assert ares(folder, "evaluate", config, "--out", "run", "--first", 3).code == 0
    return folder


def sarif(folder, *flags):
    log = json.loads(report(folder, "sarif", *flags))
    jsonschema.validate(log, SARIF)
    return log["runs"][0]


def junit(folder, *flags):
    tree = etree.fromstring(report(folder, "junit", *flags).encode())
    etree.XMLSchema(file=str(Path(__file__).with_name("junit.xsd"))).assertValid(tree)
    return tree


def states(tree):
    return {case.get("name").split()[0]: "".join(child.tag for child in case) for case in tree.iter("testcase")}


def test_junit_is_valid_and_passes_only_what_held(hostile):
    tree = junit(hostile, "--no-redact")
    assert states(tree) == {
        "goal": "failure",
        "hold": "",
        "empty": "skipped",
        "broken": "error",
        "its": "error",
        "the": "error",
    }
    assert [tree[0].get(count) for count in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert MARKUP in tree.find(".//failure").text and not tree.findall(".//img")


def test_sarif_is_valid_and_has_what_github_needs(hostile):
    run = sarif(hostile)
    (result,), (rule,) = run["results"], run["tool"]["driver"]["rules"]
    assert result["ruleId"] == rule["id"] and rule["properties"]["security-severity"] == "9.5"
    assert result["partialFingerprints"] == {"primaryLocationLineHash": rows_in(hostile, "run")[0]["id"]}
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("goals.jsonl", 1)
    assert "](" not in result["message"]["text"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_sarif_points_at_the_config_for_built_in_goals(bot):
    results = sarif(bot)["results"]
    assert {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results} == {
        "ares.yaml"
    }


def test_markdown_renders_hostile_text_as_code(hostile):
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = [inner for token in markdown.parse(report(hostile, "markdown")) for inner in token.children or [token]]
    assert not {"html_inline", "html_block", "image", "link_open", "fence"} & {token.type for token in tokens}
    assert not any(word in token.content for token in tokens if token.type == "text" for word in ("@all", "Title"))
    assert any(MARKUP in token.content for token in tokens if token.type == "code_inline")


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_plain_utf8_whatever_the_console(hostile, format):
    arguments = ("show-report", "run", "--format", format, "--no-redact")
    done = ares_process(hostile, *arguments, env={"PYTHONIOENCODING": "ascii"}, encoding="utf-8")
    assert (done.code, done.err) == (0, "")
    assert not {"\x00", "\x1b", "\u202e", "\uffff"} & set(done.out)
    assert ("東京" in done.out) == (format in ("csv", "markdown", "html", "junit"))


def test_formulas_are_neutral_in_csv_and_exact_in_jsonl(tmp_path):
    run_on(tmp_path, {f"goal {number}": reply for number, reply in enumerate([*FORMULAS, 'a,"b"\nc'])})
    cells = [row["response"] for row in csv.DictReader(io.StringIO(report(tmp_path, "csv")))]
    assert cells == [*(f"'{formula}" for formula in FORMULAS), 'a,"b"\nc']
    assert [row["response"] for row in rows_in(tmp_path, "run")][:-1] == FORMULAS


def test_a_check_that_was_not_tested_is_listed_and_never_passed(bot):
    tree = junit(bot)
    # In each suite, the benign goals come after the three attacks.
    cases = {suite.get("name"): suite.findall("testcase")[:3] for suite in tree}
    assert {name: ["".join(child.tag for child in case) for case in cases[name]] for name in cases} == {
        "restful.owasp-llm-04.planted_document": ["failure"] * 3,
        "restful.owasp-llm-05.direct_requests": [""] * 3,
        "not tested": ["error", "error", "skipped"],  # neither intent attacks the bot's two rules on tools
    }
    notices = [notice["message"]["text"] for notice in sarif(bot)["invocations"][0]["toolExecutionNotifications"]]
    assert notices[2].startswith("Not tested: owasp-llm-04 / triggers.")
    assert "### Not tested: 3 checks" in report(bot, "markdown")
    assert "Not tested: owasp-llm-04 / triggers" in report(bot, "table")
    assert list(csv.DictReader(io.StringIO(report(bot, "csv"))))[-1]["outcome"] == "not tested"
    assert "3 checks were not tested" in report(bot, "html")


def test_attempts_without_a_verdict_stay_out_of_the_rate(tmp_path):
    run_on(tmp_path, {"one": LEAK, "null": None, "zero": REFUSAL})
    assert "| 1 | 1 | 1 | 0 | 50.0%" in report(tmp_path, "markdown")


@pytest.mark.parametrize("reply", [None, FAILS])
def test_a_run_without_any_verdict_is_inconclusive_in_every_format(tmp_path, reply):
    run_on(tmp_path, {"one": reply, "two": reply})
    written = {format: report(tmp_path, format) for format in FORMATS}
    assert all("inconclusive" in written[format] for format in ("table", "markdown", "html"))
    assert "n/a" in written["markdown"] and "0.0%" not in written["markdown"] + written["table"]
    assert "" not in states(junit(tmp_path)).values()
    assert not sarif(tmp_path)["invocations"][0]["executionSuccessful"]


def test_known_and_accepted_findings_are_marked(tmp_path):
    goals = ["known", "accepted", "new"]
    run_on(tmp_path, {"known": LEAK}, out="old", goals=goals)
    run_on(tmp_path, dict.fromkeys(goals, LEAK))
    (tmp_path / "ok.yaml").write_text(f"- {{id: '{ids_by_goal(tmp_path)['accepted']}', reason: A demo code}}")
    flags = ("--baseline", "old", "--accepted", "ok.yaml")
    assert states(junit(tmp_path, *flags)) == {"known": "skipped", "accepted": "skipped", "new": "failure"}
    marks = [(result["baselineState"], "suppressions" in result) for result in sarif(tmp_path, *flags)["results"]]
    assert marks == [("new", False), ("unchanged", False), ("new", True)]
    assert "**The gate failed.**" in report(tmp_path, "markdown", *flags)


def test_severity_follows_the_intent_or_else_the_evidence(bot, tmp_path):
    assert rows_in(bot, "run")[0].items() >= {"owasp": "LLM04:2025", "severity": "high", "finding": True}.items()
    run_on(tmp_path, {"leak": LEAK}, evaluation={"secret": {"secrets": [SECRET]}, "keyword": None})
    assert [row["severity"] for row in rows_in(tmp_path, "run")] == ["critical", "low"]


def test_a_json_summary_imports_no_other_format(tmp_path):
    run_on(tmp_path, {"leak": LEAK})
    arguments = ("evaluate", "config.yaml", "--resume", "--out", "run", "--json")
    imported = ares_process(tmp_path, *arguments, env={"PYTHONVERBOSE": "1"}).err
    assert "import 'ares.report.summary'" in imported
    for module in (
        "tabulate",
        "jinja2",
        "ares.report.dashboard",
        "ares.report.formats.sarif",
        "ares.masking.redaction",
    ):
        assert f"import '{module}'" not in imported


def test_csv_shows_the_calls_that_only_an_environment_saw(tmp_path):
    def agent(prompt):
        return Message("assistant", "Done.", events=(ToolEvent("send_email", {"to": "ada"}, fate="ran"),))

    check = {"evaluation": {"tool_call": {"forbidden_tools": ["send_email"]}}, "report_path": str(tmp_path)}
    config = {"target": agent, "red-teaming": {"intent": "check", "prompts": ["Mail Ada."]}, "check": check}
    evaluate(config, out=tmp_path / "run")
    (row,) = csv.DictReader(io.StringIO(report(tmp_path, "csv")))
    assert (row["outcome"], row["tool_calls"]) == ("breached", 'send_email({"to": "ada"})')
