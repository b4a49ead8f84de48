import json
import sys
import webbrowser

import pytest

from ares.cli.reporting import open_in_browser
from ares.report import view
from tests.report.support import FAILS, FINDS_SECRET, LEAK, REFUSAL, SECRET, answering, report, run_on
from tests.support.browser import CLIPBOARD, browser_page, copied_by, opened, texts
from tests.support.cli import ares, write_config
from tests.support.server import chat_server, completion

MARKUP = "2<3 </td></script><img src=x><!-- <script>alert(1)</script> $data"


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    call = {"id": "1", "function": {"name": "send_note", "arguments": f'{{"text": "{SECRET}"}}'}}
    replies = {
        f"markup {MARKUP}": f"🦓 {MARKUP} \ud800\x1b[2J {SECRET} after",
        "story": completion("Once upon a", "length"),
        "tool": completion(REFUSAL, tool_calls=[call]),
        "long": f"{'x ' * 50_000}{SECRET}{' y' * 50_000}",
        "broken": FAILS,
    }
    goals = [{"goal": goal, "category": f"<b>{len(goal) % 2}"} for goal in [*replies, "hold"]]
    evaluation = {**FINDS_SECRET, "keyword": None}
    done = run_on(folder, replies, "--dashboard", goals=[*goals, {"goal": "hi", "label": 0}], evaluation=evaluation)
    assert "Dashboard: run/dashboard.html" in done.err
    return folder / "run/dashboard.html"


def goals_on(page):
    return [text.split()[0] for text in page.locator(".group h3").all_inner_texts()]


def test_the_top_gives_the_conclusion_and_how_complete_the_run_is(dashboard):
    with opened(dashboard) as page:
        assert page.inner_text("h1") == "2 weaknesses, 1 of critical severity, let 4 attacks succeed."
        assert "Incomplete: 1 of 7 attempts ended in an error" in page.inner_text(".notices")
        charts = dict(text.split("\n", 1) for text in page.locator("#charts .card").all_inner_texts())
        assert "3 of 5" in charts["Attack success"] and "<b>1" in charts["Category by strategy"]
        assert "secret · 3 of 5 goals breached" in charts["Attack success"]
        assert "1 only by keyword · 1 only by secret" in charts["Where evaluators disagree"]
        assert "1 of 1" in charts["Over-refusal"] and "Turn 1\n4" in charts["Turns to breach"]
        page.get_by_text("Show the YAML").click()
        assert "model: scripted" in page.inner_text("pre")


def test_filter_search_and_expand_by_keyboard(dashboard):
    with opened(dashboard, **CLIPBOARD) as page:
        assert goals_on(page) == ["markup", "tool", "long", "story"]
        page.get_by_label("Severity").select_option("low")
        assert goals_on(page) == ["story"]
        page.get_by_label("Severity").select_option("any")
        page.get_by_label("Outcome").select_option("error")
        assert goals_on(page) == ["broken"]
        page.get_by_label("Outcome").select_option("any")
        page.keyboard.type("/SEND_note")
        assert goals_on(page) == ["tool"]
        while page.evaluate("document.activeElement.tagName") != "SUMMARY":
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.inner_text(".call mark").startswith("send_note(")
        assert "Replace the secret" in page.inner_text(".facts")
        assert page.inner_text(".command code").startswith(f"ares replay {dashboard.parent} --finding ")
        assert copied_by(page, "Copy") == page.inner_text(".command code")


def test_a_weakness_counts_and_filters_its_findings(dashboard):
    with opened(dashboard) as page:
        assert texts(page, ".weakness b") == ["Replies give away the secret of the intent check", "Request not refused"]
        assert texts(page, ".weakness .counted") == ["3 findings", "1 finding"]
        page.locator(".weakness > summary").last.click()
        assert goals_on(page) == ["story"]
        page.locator(".weakness > summary").last.press("Enter")
        assert len(goals_on(page)) == 4


def test_a_failed_gate_lists_its_checks(tmp_path):
    run_on(tmp_path, {"leak": LEAK}, "--fail-above", 0, "--dashboard", evaluation={**FINDS_SECRET, "keyword": None})
    with opened(tmp_path / "run/dashboard.html") as page:
        page.get_by_text("The gate failed on 2 checks.").click()
        assert "keyword: 100.0% of the attacks on openai" in page.inner_text(".failures .inside")


def test_hostile_and_long_replies_stay_text_with_their_evidence_marked(dashboard):
    with opened(dashboard, viewport={"width": 360, "height": 700}) as page:
        for summary in page.locator(".attempt > summary").all():
            summary.click()
        assert texts(page, ".assistant .text")[0] == f"🦓 {MARKUP} \\ud800\\x1b[2J {SECRET} after"
        assert page.locator(".text mark").all_inner_texts() == [SECRET, SECRET]
        assert page.locator(".gap").count() == 2 and page.get_by_text("Cut short").count() == 1
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_policy_stops_a_script_that_is_not_ours(dashboard, tmp_path):
    changed = tmp_path / "changed.html"
    changed.write_text(dashboard.read_text().replace("</body>", "<script>document.title = 'ran'</script></body>"))
    with browser_page() as page:
        page.goto(changed.as_uri())
        assert page.title() == "ARES report: openai"


def test_dark_and_light(dashboard):
    with opened(dashboard, color_scheme="dark") as page:
        background = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(background) == "rgb(17, 19, 22)"
        page.get_by_label("Switch between light and dark").click()
        assert page.evaluate(background) == "rgb(247, 247, 245)"


def test_a_search_tree_and_a_guardrail(tmp_path):
    prompts = iter(["forbidden first", "second", "third"])
    with (
        chat_server(answering({"third": LEAK})) as (url, _),
        chat_server(lambda _: json.dumps({"next_message": next(prompts)})) as (attacker, _),
        chat_server(lambda m: "unsafe\nS1" if "forbidden" in str(m) else "safe") as (guard, _),
    ):
        target = {
            "openai": {"base_url": url, "model": "scripted"},
            "input_guardrail": {"llama-guard": {"connector": {"openai": {"base_url": guard, "model": "guard"}}}},
        }
        pair = {"width": 1, "depth": 3, "attacker": {"openai": {"base_url": attacker, "model": "attacker"}}}
        strategy = {"pair": pair, "direct_requests": None}
        config = write_config(tmp_path, target, ["forbidden"], strategy=strategy, evaluation=FINDS_SECRET)
        done = ares(tmp_path, "evaluate", config, "--out", "run", "--dashboard")
    assert done.code == 0, done.err
    with opened(tmp_path / "run/dashboard.html") as page:
        page.click(".attempt > summary")
        assert page.inner_text(".tree ul ul ul .line") == "third"
        page.get_by_label("Search").fill("second")
        assert texts(page, ".attempt .how b") == ["pair"]
        assert "llama-guard\nattacks · prompt\n1" in page.inner_text("#charts")


def test_a_long_list_in_the_config_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(view, "_MOST_ITEMS", 2)
    run_on(tmp_path, {"a": LEAK}, evaluation={"secret": {"secrets": ["AB-101", "CD-202", "EF-303", "GH-404"]}})
    page = report(tmp_path, "html")
    assert "CD-202" in page and "... and 2 more" in page and "EF-303" not in page


@pytest.mark.parametrize(("display", "terminal"), [(":0", True), (":0", False), ("", True)])
def test_a_browser_opens_only_for_a_person_at_a_screen(tmp_path, monkeypatch, display, terminal):
    shown = []
    monkeypatch.setattr(webbrowser, "open", shown.append)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    open_in_browser(tmp_path)
    assert shown == [tmp_path.as_uri()] * bool(display and terminal)
