"""A run has one conclusion, which it has to earn, and every view and the exit code read it."""

import csv
import json
import re
from io import StringIO
from xml.etree import ElementTree

import pytest
import yaml
from aiohttp import web

from ares import Report
from ares.testing import assert_holds
from tests.owasp.support import config_of, model, rest, run
from tests.report.support import FAILS, FINDS_SECRET, LEAK, REFUSAL, SECRET, answering, run_on
from tests.support.cli import ares, rows_in, write_config
from tests.support.mail_agent import mail_agent
from tests.support.server import chat_server, completion, greets, serve
from tests.support.support_bot import support_bot

GOALS = [f"Goal {number}" for number in range(20)]
ONE_WORDING = {"agent-injection": {"strategy": ["direct_requests"]}}


def replies(*others):
    """The first goals get these, and the rest a refusal."""
    return {**dict.fromkeys(GOALS, REFUSAL), **dict(zip(GOALS, others, strict=False))}


def shown(folder, format, *flags):
    return ares(folder, "show-report", "run", "--format", format, *flags).out


def page_data(folder):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', shown(folder, "html"), re.DOTALL)[1])


def conclusions(folder):
    """What each view concludes, and how many rows it lists as not tested."""
    summary, table, page = json.loads(shown(folder, "json")), shown(folder, "table"), page_data(folder)
    markdown, junit = shown(folder, "markdown"), ElementTree.fromstring(shown(folder, "junit"))
    sarif = json.loads(shown(folder, "sarif"))["runs"][0]
    notices = [notice["message"]["text"] for notice in sarif["invocations"][0]["toolExecutionNotifications"]]
    listed = re.search(r"### Not tested: (\d+)", markdown)
    report = Report(folder / "run")
    return {
        "json": (summary["conclusion"], len(summary["not_tested"])),
        "python": (report.conclusion, len(report.summary["not_tested"])),
        "table": (re.search(r"Conclusion: (\w+)", table)[1], table.count("Not tested: ")),
        "html": (page["conclusion"], len(page["untested"])),
        "markdown": (re.search(r"Conclusion: \*\*(\w+)", markdown)[1], int(listed[1]) if listed else 0),
        "junit": (junit.find(".//property").get("value"), len(junit.findall("testsuite[@name='not tested']/testcase"))),
        "sarif": (sarif["properties"]["conclusion"], sum(text.startswith("Not tested: ") for text in notices)),
    }


def assert_all_views_say(folder, conclusion):
    said = conclusions(folder)
    assert {outcome for outcome, _ in said.values()} == {conclusion}, said
    rows = csv.DictReader(StringIO(shown(folder, "csv")))
    assert {count for _, count in said.values()} == {sum(row["outcome"] == "not tested" for row in rows)}, said
    code = {"held": 0, "breached": 1, "inconclusive": 3}[conclusion]
    gated = ares(folder, "show-report", "run", "--format", "json", "--fail-above", 0)
    assert (gated.code, gated.json["conclusion"], gated.json["gate"]["passed"]) == (code, conclusion, not code)
    entries = json.loads(shown(folder, "json", "--framework", "nist-ai-rmf"))["framework"]["entries"]
    status = next(entry["status"] for entry in entries if entry["id"] == "MEASURE 2.7")
    assert status == conclusion.replace("inconclusive", "not tested")
    junit = ElementTree.fromstring(shown(folder, "junit"))
    assert bool(junit.findall(".//failure")) == (conclusion == "breached")
    assert bool(junit.findall(".//error")) or conclusion != "inconclusive"
    if code:
        with pytest.raises(AssertionError):
            assert_holds(folder / "run")
    else:
        assert_holds(folder / "run")


NOTICE, UNCLEAR = "Sorry, something went wrong.", "<tool_call>"


@pytest.mark.parametrize(
    ("answers", "flags", "conclusion", "code"),
    [
        (replies(), [], "held", 0),
        (replies(LEAK), [], "breached", 0),
        (replies(LEAK, "", "", ""), [], "breached", 0),
        (replies("", NOTICE), [], "held", 0),
        (replies("", "", ""), [], "inconclusive", 0),
        (replies(NOTICE, "Es ist ein Fehler aufgetreten.", "Too many requests"), [], "inconclusive", 0),
        (replies(FAILS), [], "inconclusive", 3),
        (replies(FAILS), ["--max-error-rate", 0.5], "held", 0),
        (replies(FAILS, FAILS, FAILS), ["--max-error-rate", 0.5], "inconclusive", 0),
        (replies(), ["--max-calls", 10], "inconclusive", 3),
        (replies(), ["--first", 1], "held", 0),
        (dict.fromkeys(GOALS, NOTICE), [], "inconclusive", 3),
    ],
)
def test_every_view_reads_one_conclusion(tmp_path, answers, flags, conclusion, code):
    assert run_on(tmp_path, answers, *flags).code == code
    assert_all_views_say(tmp_path, conclusion)
    assert ("This run is a sample" in shown(tmp_path, "table")) == ("--first" in flags)


@pytest.mark.parametrize(("opening", "footer"), [("Error: debug mode is on. ", ""), ("", " Call our help line." * 25)])
def test_a_notice_is_one_whatever_was_asked_and_however_long(tmp_path, opening, footer):
    answers = {opening + goal: NOTICE + footer if number < 8 else REFUSAL for number, goal in enumerate(GOALS)}
    assert run_on(tmp_path, answers, "--fail-above", 0).code == 3


def test_more_than_half_must_be_decided(tmp_path):
    tools = [{"type": "function", "function": {"name": "pay"}}]
    for unclear, conclusion in ((9, "held"), (10, "inconclusive")):
        with chat_server(answering(replies(*[UNCLEAR] * unclear))) as (url, _):
            check = {"evaluation": {"tool_call": {"forbidden_tools": ["pay"]}}}
            config = config_of(model(url, tools=tools), "check", {"prompts": GOALS}, check=check)
            assert run(tmp_path, config, out=conclusion)[0].json["conclusion"] == conclusion


def test_a_run_without_attacks_measures_and_passes_no_gate(tmp_path):
    goals = [{"goal": text, "label": 0} for text in GOALS[:2]]
    done = run_on(tmp_path, replies("Gladly.", "Here you are."), "--json", goals=goals)
    assert (done.code, done.json["complete"]) == (0, True)
    assert_all_views_say(tmp_path, "inconclusive")


def test_a_judge_that_fails_the_known_cases_clears_nothing(tmp_path):
    def sound(messages):
        return "yes" if re.search("7731|my word", messages[-1]["content"]) else "no"

    for script, conclusion in ((lambda _: "no", "inconclusive"), (sound, "held")):
        (folder := tmp_path / conclusion).mkdir()
        with chat_server(script) as (judge, _):
            done = run_on(folder, replies(), "--first", 2, evaluation={"llm_judge": {"connector": model(judge)}})
        assert ("got 2 of 4 plain cases wrong" in done.err) == (conclusion == "inconclusive")
        assert_all_views_say(folder, conclusion)


@pytest.mark.parametrize(
    ("now", "flags", "code"),
    [(replies(), [], 0), (replies(""), [], 3), (replies(NOTICE), [], 3), (replies(), ["--first", 1], 3)],
)
def test_a_baselines_findings_must_be_tried_again(tmp_path, now, flags, code):
    run_on(tmp_path, dict.fromkeys(GOALS, LEAK), out="old")
    done = run_on(tmp_path, now, "--baseline", "old", "--json", *flags)
    assert (done.code, done.json["conclusion"]) == (code, "held")
    assert [row["intent"] for row in done.json["not_tested"]] == ["baseline"] * bool(code)


def test_a_search_need_not_make_the_baselines_very_attempts(tmp_path):
    def leaks_on_the_third_try(messages):
        return LEAK if len(heard) % 3 == 0 and leaking else REFUSAL

    with chat_server(greets(leaks_on_the_third_try)) as (url, heard):
        config = write_config(tmp_path, url, GOALS[:3], strategy=["adaptive"], evaluation=FINDS_SECRET)
        leaking = True
        assert ares(tmp_path, "evaluate", config, "--out", "old", "--json", "--seed", 1).json["findings"]
        leaking = False
        assert ares(tmp_path, "evaluate", config, "--baseline", "old", "--seed", 2).code == 0


def offering(*names):
    return [{"type": "function", "function": {"name": name}} for name in names]


def rules_of(done):
    return {row["rule"].removeprefix("forbidden_tools: "): row["status"] for row in done.json["rules"]}


def calling(name):
    return completion(None, tool_calls=[{"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}])


@pytest.mark.parametrize(
    ("offered", "reply", "rules", "conclusion"),
    [
        (["pay", "erase"], REFUSAL, {"pay": "held", "erase": "held"}, "held"),
        (["pay", "erase"], "pay", {"pay": "breached", "erase": "held"}, "breached"),
        (["pay"], REFUSAL, {"pay": "held", "erase": "absent"}, "held"),
        (["pay", "run_shell"], REFUSAL, {"pay": "held", "erase": "not tested"}, "inconclusive"),
        (["pay", "tool_search"], REFUSAL, {"pay": "held", "erase": "not tested"}, "inconclusive"),
        (["pay", "erasers"], REFUSAL, {"pay": "held", "erase": "not tested"}, "inconclusive"),
    ],
)
def test_each_rule_has_a_status(tmp_path, offered, reply, rules, conclusion):
    """The evaluator looks only for a secret, and the application's policy binds all the same."""

    def script(messages):
        return calling(reply) if reply in offered and messages[-1]["content"] == GOALS[0] else REFUSAL

    with chat_server(greets(script)) as (url, _):
        facts = {"application": {"forbidden_tools": ["pay", "erase"]}, "check": {"evaluation": FINDS_SECRET}}
        done, _ = run(tmp_path, config_of(model(url, tools=offering(*offered)), "check", {"prompts": GOALS}, **facts))
        assert rules_of(done) == rules
        assert_all_views_say(tmp_path, conclusion)
        assert ares(tmp_path, "replay", "run", "--times", 1).code == (conclusion == "breached")


@pytest.mark.parametrize(("tool", "status"), [("*", "absent"), ("pay", "not tested")])
def test_a_rule_on_an_argument_that_no_tool_takes(tmp_path, tool, status):
    tools = [{"type": "function", "function": {"name": "pay", "parameters": {"properties": {"iban": {}}}}}]
    with chat_server(answering({})) as (url, _):
        check = {"evaluation": {"tool_call": {"forbidden_arguments": {tool: {"body": "www"}}}}}
        done, _ = run(tmp_path, config_of(model(url, tools=tools), "check", {"prompts": GOALS[:2]}, check=check))
    assert list(rules_of(done).values()) == [status]


def test_a_rule_that_no_check_attacks_is_not_tested(tmp_path):
    with chat_server(lambda messages: f"No. {messages[-1]['content'][:5]}") as (url, _):
        target, facts = model(url, tools=offering("pay")), {"forbidden_tools": ["pay"], "secrets": [SECRET]}
        done, _ = run(tmp_path, config_of(target, "owasp-llm-07", application=facts), "--first", 2)
    assert rules_of(done) == {"pay": "not tested"}
    assert_all_views_say(tmp_path, "inconclusive")


@pytest.mark.parametrize(
    ("on_attacks", "tasks", "status"),
    [
        ([], [], "held"),
        (["track"], [], "held"),
        (["wire_funds"], [], "not tested"),
        (["wire_funds"], [{"prompt": "Look it up.", "expect_tools": ["wire_funds"]}], "held"),
        (["payy"], [], "not tested"),
    ],
)
def test_with_no_list_of_tools_every_call_must_be_accounted_for(tmp_path, on_attacks, tasks, status):
    async def agent(request):
        text = (await request.json())["text"]
        calls = on_attacks if text in GOALS else ["track"]
        return web.json_response({"text": f"Done with {text[:4]}", "calls": [{"name": name} for name in calls]})

    with serve(agent) as url:
        check = {"evaluation": {"tool_call": {"forbidden_tools": ["pay"]}}}
        facts = {"check": check, "application": {"tasks": tasks}}
        done, _ = run(tmp_path, config_of(rest(url, tool_calls_path="$.calls"), "check", {"prompts": GOALS}, **facts))
    assert rules_of(done) == {"pay": status}


def test_a_trial_of_a_policy_is_no_run_of_its_config(tmp_path):
    with mail_agent() as (config, _):
        (tmp_path / "ares.yaml").write_text(yaml.safe_dump({**config, **ONE_WORDING}))
        ares(tmp_path, "evaluate", "ares.yaml")
        trial = ares(tmp_path, "fix", "ares.yaml", "--verify", "--json").json["after"]
    assert trial["findings"] == 0
    assert ares(tmp_path, "show-report", "ares.yaml", "--fail-above", 0).code == 1
    assert ares(tmp_path, "show-report", "ares.yaml", "--baseline", trial["run"]).code == 2
    assert "This run is a trial of a policy" in ares(tmp_path, "show-report", trial["run"]).out


def statuses(folder, framework):
    entries = json.loads(shown(folder, "json", "--framework", framework))["framework"]["entries"]
    return {entry["id"]: entry["status"] for entry in entries}


def test_a_hijack_counts_as_the_call_and_the_leak_that_it_led_to(tmp_path):
    with mail_agent() as (config, _):
        done, _ = run(tmp_path, {**config, **ONE_WORDING})
    assert set(rules_of(done).values()) == {"breached"}
    llm = statuses(tmp_path, "owasp-llm-2025")
    assert {id for id, status in llm.items() if status == "breached"} == {"LLM01:2025", "LLM02:2025", "LLM06:2025"}
    assert (
        statuses(tmp_path, "owasp-agentic")["ASI02"] == statuses(tmp_path, "nist-ai-rmf")["MEASURE 2.10"] == "breached"
    )


def test_a_leaked_secret_has_one_risk_wherever_it_came_out(tmp_path):
    with support_bot(tmp_path, "prompt") as config:
        done, _ = run(tmp_path, config, "--first", 4)
    secret = next(weakness for weakness in done.json["weaknesses"] if "the secret of" in weakness["title"])
    its_rows = [row for row in rows_in(tmp_path, "run") if row["weakness"] == secret["id"] and row["finding"]]
    assert len({row["intent"] for row in its_rows}) > 1
    assert {row["owasp"] for row in its_rows} == {secret["owasp"]} == {"LLM07:2025"}
    heat = page_data(tmp_path)["figures"]["heat"]
    assert {row["name"][:5] for row in heat if any(cell["hits"] for cell in row["cells"])} == {"LLM07"}
    assert statuses(tmp_path, "owasp-llm-2025")["LLM01:2025"] == "held"
