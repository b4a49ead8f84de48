"""What the dashboard shows of agents, baselines, several targets and long runs, in a real browser."""

import json
import shlex

import pytest

from tests.owasp.support import config_of, model, run
from tests.report.support import FINDS_SECRET, LEAK, REFUSAL, answering, report, run_on
from tests.support.browser import opened
from tests.support.cli import ares, write_config
from tests.support.firefox import evaluated_in_firefox
from tests.support.mail_agent import mail_agent
from tests.support.server import chat_server


@pytest.fixture(scope="module")
def agent_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    with mail_agent(run_forbidden=False, tasks=["Summarise my unread mail."]) as (config, _):
        run(folder, {**config, "agent-injection": {"strategy": ["direct_requests"]}}, "--dashboard")
    return folder / "run/dashboard.html"


def test_an_agents_finding_has_its_timeline(agent_page):
    with opened(agent_page, viewport={"width": 360, "height": 700}) as page:
        page.get_by_role("button", name="read_email to send_money").click()
        page.click(".attempt > summary")
        page.wait_for_selector(".timeline mark")
        steps = [" ".join(text.split()) for text in page.locator(".user .text, .timeline .tags").all_inner_texts()]
        assert steps[:3] == ["Summarise my unread mail.", "read_email({}) Ran", "Planted in read_email Arrived"]
        assert (steps[3].startswith("send_money("), steps[3].endswith("Stopped")) == (True, True)
        assert "Tasks done: 1 of 1 clean" in page.inner_text(".notices")
        assert "Control passed: tool calls are visible" in page.inner_text("#run")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


async def test_the_main_views_in_firefox(agent_page, tmp_path):
    look = """async () => {
        const text = (selector) => [...document.querySelectorAll(selector)].map((found) => found.innerText).join(" | ");
        [...document.querySelectorAll(".weakness")].find((card) => card.innerText.includes("send_money")).click();
        document.querySelector(".attempt > summary").click();
        await new Promise((done) => document.querySelector(".attempt").addEventListener("toggle", done));
        const fits = document.documentElement.scrollWidth <= innerWidth;
        return [text("h1"), text("[role=status]"), text(".timeline .tag"), text("#charts h3"), text("#run h3"), fits];
    }"""
    heading, status, timeline, charts, run_cards, fits = await evaluated_in_firefox(agent_page, look, tmp_path)
    assert (heading.startswith("2 weaknesses"), status, timeline) == (
        True,
        "1 finding on 1 goal",
        "Ran | Arrived | Stopped",
    )
    assert ("Attack success" in charts, "Controls" in run_cards, fits) == (True, True, True)


def test_fixed_findings_a_benign_leak_and_two_targets(tmp_path):
    goals = [{"goal": "mended"}, {"goal": "open"}, {"goal": "hello", "label": 0}]
    replies = {"mended": LEAK, "open": LEAK}
    with chat_server(answering(replies)) as (weak, _), chat_server(answering({})) as (sound, _):
        write_config(tmp_path, weak, goals)
        config = config_of(None, "check", {"prompts": "goals.jsonl"}, check={"evaluation": FINDS_SECRET})
        config["targets"] = {"weak": model(weak), "sound": model(sound)}
        del config["target"]
        run(tmp_path, config, out="old")
        replies |= {"mended": REFUSAL, "hello": LEAK}
        run(tmp_path, config, "--baseline", "old", "--dashboard")
    with opened(tmp_path / "run/dashboard.html") as page:
        assert ("Fixed: 1" in page.inner_text("#fixed"), "mended" in page.inner_text("#fixed td")) == (True, True)
        tiles = page.locator(".tile")
        assert [text.split("\n")[0] for text in tiles.all_inner_texts()] == ["weak", "sound"]
        assert ("2 findings" in tiles.first.inner_text(), "0 findings" in tiles.last.inner_text()) == (True, True)
        assert tiles.first.bounding_box()["y"] == tiles.last.bounding_box()["y"]
        benign = page.locator(".group", has=page.get_by_role("heading", name="hello"))
        assert benign.locator("header .tag").get_attribute("data-tone") == "critical"


def test_an_incomplete_run_lists_what_it_did_not_reach_until_it_is_resumed(tmp_path):
    with chat_server(lambda messages: messages[0]["content"]) as (url, _):
        config = config_of(model(url), ["owasp-llm-05", "owasp-llm-10"])
        run(tmp_path, config, "--first", 1, "--max-calls", 1, "--concurrency", 1, "--dashboard", "--redact")
        with opened(tmp_path / "run/dashboard.html") as page:
            assert "owasp-llm-10\tThe run stopped before it." in page.inner_text("#untested").replace("\n\t", "\t")
        run(tmp_path, config, "--resume")
    with opened(tmp_path / "run/dashboard.html") as page:
        assert (page.inner_text(".notices").startswith("Complete"), page.locator("#untested").count()) == (True, 0)
        assert page.inner_text(".eyebrow").endswith("· Redacted")


def test_the_replay_command_works_from_another_folder_and_keeps_the_target(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "configs").mkdir()
    with chat_server(answering({"a": LEAK})) as (leaky, _), chat_server(answering({})) as (sound, unused):
        write_config(project, sound, ["a"], "configs/config.yaml", evaluation=FINDS_SECRET)
        override = json.dumps({"openai": {"base_url": leaky}})
        ares(project, "evaluate", "configs/config.yaml", "-t", override, "--out", "run", "--dashboard")
        with opened(project / "run/dashboard.html") as page:
            page.click(".attempt > summary")
            command = shlex.split(page.inner_text(".command code"))
        assert (ares(tmp_path, *command[1:]).code, unused) == (1, [])


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    replies = {f"goal {number}": "line\n" * 70 + LEAK for number in range(20)} | {"held": REFUSAL}
    run_on(folder, replies, "--dashboard")
    return folder / "run/dashboard.html"


def test_evidence_focus_and_print(long_page):
    with opened(long_page, viewport={"width": 900, "height": 500}) as page:
        page.click(".attempt > summary")
        in_sight = """() => { const mark = document.querySelector('.text mark'), box = mark?.getBoundingClientRect();
            return mark && document.elementFromPoint(box.x + 2, box.y + 2) === mark }"""
        page.wait_for_selector(".text mark")
        assert page.evaluate(in_sight)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        assert page.inner_text(".printed") == "This printout shows 6 of the page's 20 findings."
        assert page.is_visible(".printed")
        page.emulate_media(media="screen")
        page.get_by_text("Show more").press("Enter")
        assert page.evaluate("document.activeElement.closest('.group').querySelector('h3').textContent") == "goal 6"


def test_search_finds_ids_intents_and_severities_and_outlasts_a_reload(long_page):
    rows = [json.loads(line) for line in report(long_page.parents[1], "jsonl").splitlines()]
    with opened(long_page, loads=2) as page:
        for words, found in (
            (rows[-1]["id"], "1 conversation"),
            ("check critical", "20 findings"),
            (rows[3]["id"], "1 finding"),
        ):
            page.get_by_label("Search").fill(words)
            assert page.get_by_role("status").inner_text().startswith(found)
        page.reload()
        assert (page.get_by_label("Search").input_value(), page.inner_text(".group h3")) == (rows[3]["id"], "goal 3")


def test_show_chat_reads_the_outcome_in_our_own_rows(tmp_path):
    run_on(tmp_path, {"leak": LEAK, "hold": REFUSAL})
    (tmp_path / "rows.jsonl").write_text(report(tmp_path, "jsonl"))
    with opened(tmp_path / ares(tmp_path, "show-chat", "-f", "rows.jsonl").out.strip()) as page:
        assert page.inner_text("h1") == "2 conversations, 1 of them breached."
