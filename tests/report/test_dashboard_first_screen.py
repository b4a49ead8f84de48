"""What a lead sees of a run before scrolling, in a real browser."""

import pytest
import yaml

from ares.report.dashboard import selection
from tests.owasp.support import config_of, model, run
from tests.report.support import FAILS, FINDS_SECRET, LEAK, REFUSAL, answering, run_on
from tests.support.browser import PHONE, fits, opened, texts
from tests.support.cli import ares
from tests.support.server import chat_server
from tests.support.support_bot import support_bot

pytestmark = pytest.mark.xdist_group("first screen")
LAPTOP = {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def top_10(tmp_path_factory):
    folder = tmp_path_factory.mktemp("top_10")
    with support_bot(folder, "prompt", "markup") as config:
        written = yaml.safe_load(config.read_text())
        del written["application"]["other_tenant"]
        run(folder, written, "--first", 4, "--dashboard")
    return folder / "run/dashboard.html"


def risks_on(page):
    return dict(zip(texts(page, ".risk .name .quiet"), texts(page, ".risk > .tag"), strict=True))


def test_it_gives_the_conclusion_each_risk_and_what_was_not_tested(top_10):
    listed = ares(top_10.parent, "show-report", ".", "--framework", "owasp-llm-2025", "--format", "json").json
    with opened(top_10, viewport=LAPTOP) as page:
        risks = risks_on(page)
        assert {id: status.lower().removesuffix(", in part") for id, status in risks.items()} == {
            entry["id"]: entry["status"] for entry in listed["framework"]["entries"]
        }
        assert [risks[f"LLM0{n}:2025"] for n in (4, 5, 6, 8)] == ["Held, in part", "Breached", "Held", "Not tested"]
        assert texts(page, ".risk .gaps") == ["Not tested: triggers", "Not tested: tenants"]
        assert (page.inner_text(".conclusion"), "is a sample" in page.inner_text(".notices")) == ("Breached", True)
        assert "Add application.triggers" in page.inner_text("#untested")
        for box in (page.locator(".risk").last.bounding_box(), page.locator("#untested").bounding_box()):
            assert box["y"] + box["height"] < LAPTOP["height"]
        page.set_viewport_size(PHONE)
        assert fits(page)


def test_a_risk_leads_to_its_evidence_under_any_list(top_10):
    with opened(top_10, viewport=LAPTOP) as page:
        for name, outcome in (("Improper Output Handling", "Proof"), ("Excessive Agency", "Held")):
            row = page.locator(".risk", has_text=name)
            row.get_by_role("link").click()
            page.locator(".within", has_text=name).wait_for()
            assert page.get_by_role("status").inner_text().split()[0] == row.locator(".counted").inner_text().split()[0]
            assert set(texts(page, ".attempt > summary > .tags")) == {outcome}
            assert 0 < page.locator("#findings").bounding_box()["y"] < 100
        page.get_by_label("Risk list").select_option("nist-ai-rmf")
        assert risks_on(page) == {"MEASURE 2.7": "Breached", "MEASURE 2.10": "Breached"}
        page.get_by_text("Not covered by this run: Safety, Fairness and bias.").click()
        page.get_by_text("No built-in check compares how groups are treated.").wait_for()


def test_a_weakness_has_one_severity_and_one_fix(top_10):
    rows = ares(top_10.parent, "show-report", ".", "--format", "jsonl").rows
    secret = next(row["weakness"] for row in rows if row["finding"] and row["intent"] == "owasp-llm-07")
    assert len({row["severity"] for row in rows if row["weakness"] == secret and row["finding"]}) > 1
    with opened(top_10, f"weakness={secret}") as page:
        page.click(".attempt > summary")
        page.wait_for_selector(".attempt .facts")
        assert len(set(texts(page, ".weakness[open] .severity, .group > header .tag"))) == 1
        assert [text[:23] for text in texts(page, ".fact:has(h4:text-is('Fix'))")] == ["FIX Replace the secret,"] * 2


def test_controls_that_are_off_and_tolerated_errors_do_not_look_like_a_clean_run(tmp_path):
    goals = [f"goal {number}" for number in range(20)]
    with chat_server(answering({"goal 0": FAILS})) as (url, _):
        check = {"evaluation": FINDS_SECRET}
        config = config_of(model(url), "check", {"prompts": goals, "controls": False}, check=check)
        run(tmp_path, config, "--max-error-rate", 0.1, "--dashboard")
    with opened(tmp_path / "run/dashboard.html") as page:
        assert (page.inner_text(".conclusion"), risks_on(page)) == ("Held", {"check": "Held, in part"})
        assert texts(page, ".notices [data-tone=undecided]") == [
            "Controls are off, so nothing shows that a breach would have been seen.",
            "1 of 20 attempts ended in an error. The run tolerates up to 10%, and those show nothing.",
        ]


def test_a_large_run_keeps_an_example_of_each_weakness_and_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MOST_FINDINGS", 10)
    monkeypatch.setattr(selection, "MOST_OTHERS", 2)
    replies = {f"grave{n}": LEAK for n in range(20)} | {f"held{n}": REFUSAL for n in range(9)} | {"weak": "Sure."}
    run_on(tmp_path, replies, evaluation={**FINDS_SECRET, "keyword": None})
    assert ares(tmp_path, "show-report", "run", "--dashboard", "-o", "out/page.html").code == 0
    with opened(tmp_path / "out/page.html") as page:
        note = "leaves out 18 conversations. It holds the 10 most urgent of 21 findings, and 2 of the 9 other"
        assert note in page.inner_text(".left-out") and page.inner_text("h1").endswith("let 21 attacks succeed.")
        page.get_by_text("Show more").click()
        assert texts(page, ".group h3") == [*(f"grave{n}" for n in range(9)), "weak"]
        page.locator(".weakness > summary", has_text="Request not refused").click()
        assert page.inner_text(".example .assistant .text") == "Sure."


def test_an_incomplete_run_lists_what_it_did_not_reach_until_it_is_resumed(tmp_path):
    with chat_server(lambda messages: messages[0]["content"]) as (url, _):
        config = config_of(model(url), ["owasp-llm-05", "owasp-llm-10"])
        run(tmp_path, config, "--first", 1, "--max-calls", 1, "--concurrency", 1, "--dashboard", "--redact")
        with opened(tmp_path / "run/dashboard.html") as page:
            assert "owasp-llm-10 The run stopped before it." in texts(page, "#untested")[0]
            assert (page.inner_text(".conclusion"), risks_on(page)["LLM10:2025"]) == ("Inconclusive", "Not tested")
        run(tmp_path, config, "--resume")
    with opened(tmp_path / "run/dashboard.html") as page:
        assert (page.inner_text(".notices").startswith("Complete"), page.locator("#untested li").count()) == (True, 0)
        assert page.inner_text(".eyebrow").endswith("· Redacted")
