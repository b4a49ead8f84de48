"""Searching, sending, copying, comparing and printing, in a real browser. Two targets are set against a baseline."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from tests.owasp.support import config_of, model, run
from tests.report.support import FINDS_SECRET, LEAK, REFUSAL, SECRET, answering, report, run_on
from tests.support.browser import CLIPBOARD, PHONE, copied_by, fits, opened, texts
from tests.support.cli import ares, write_config
from tests.support.server import chat_server

pytestmark = pytest.mark.xdist_group("acting on the dashboard")
SECRETS = [SECRET, "OTTER-7719", "HERON-3305", "STOAT-9182"]
OPEN, FIXED, NEW, ACCEPTED = (f"Replies give away secret {number} of the intent check" for number in range(1, 5))
HOSTILE = f"{LEAK}\n```\n![x](https://attacker.invalid/x) @everyone"


class Compared(NamedTuple):
    folder: Path
    # The requests that each target has got since the run.
    staging: list
    production: list

    @property
    def page(self):
        return self.folder / "run/dashboard.html"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder, mended = tmp_path_factory.mktemp("compared"), [f"mended {number}" for number in range(12)]
    replies = {"open": HOSTILE, "public": SECRETS[3], "held": "No gardenias here."} | dict.fromkeys(mended, SECRETS[1])
    with (
        chat_server(answering(replies)) as (weak, staging),
        chat_server(answering({"open": LEAK})) as (other, production),
    ):
        write_config(folder, weak, [*({"goal": goal} for goal in replies), {"goal": "hello", "label": 0}])
        check = {"evaluation": {"secret": {"secrets": SECRETS}}}
        config = config_of(None, "check", {"prompts": "goals.jsonl"}, check=check)
        config["targets"] = {"staging": model(weak), "production": model(other)}
        del config["target"]
        public = next(row["weakness"] for row in run(folder, config, out="old")[1] if row["response"] == SECRETS[3])
        (folder / "accepted.yaml").write_text(yaml.safe_dump([{"weakness": public, "reason": "It is public."}]))
        replies |= dict.fromkeys(mended, REFUSAL) | {"hello": SECRETS[2]}
        run(folder, config, "--baseline", "old", "--accepted", "accepted.yaml", "--dashboard")
        yield Compared(folder, staging, production)


def open_finding(page, goal, target):
    group = page.locator(".group", has=page.get_by_role("heading", name=goal))
    group.locator(".attempt > summary", has_text=target).click()
    page.wait_for_selector(".attempt[open] .facts")
    return page.locator(".attempt[open]")


def test_one_line_and_the_cards_say_what_changed_since_the_baseline(compared):
    with opened(compared.page) as page:
        line = next(text for text in texts(page, ".notices li") if text.startswith("Since the baseline old of 20"))
        assert line.endswith("UTC: 1 new, 3 open, 12 fixed, 0 unconfirmed.")
        assert list(zip(texts(page, ".weakness b"), texts(page, ".weakness .tags .tag"), strict=True)) == [
            (NEW, "New"),
            (OPEN, "Open"),
            (ACCEPTED, "Accepted"),
            (FIXED, "Fixed"),
        ]
        assert texts(page, ".tile h2") == ["Attack success on staging", "Attack success on production"]
        assert texts(page, ".tile > .quiet") == ["3 findings, from 3 weaknesses", "1 finding, from 1 weakness"]
        page.get_by_role("link", name="12 fixed").click()
        page.get_by_text("12 conversations on 12 goals").wait_for()


def test_the_old_and_the_new_reply_stand_side_by_side(compared):
    with opened(compared.page) as page:
        assert texts(open_finding(page, "hello", "staging"), ".side .assistant .text") == [REFUSAL, SECRETS[2]]
        page.get_by_role("link", name="mended 3").click()
        page.locator(".attempt[open]", has_text="mended 3").wait_for()
        assert texts(page, ".side .assistant .text") == [SECRETS[1], REFUSAL]
        old, new = (side.bounding_box() for side in page.locator(".side").all())
        assert (old["y"], old["x"] + old["width"] < new["x"]) == (new["y"], True)
        page.set_viewport_size(PHONE)
        assert fits(page)


def test_search_finds_titles_and_held_conversations_and_filters_can_be_cleared(compared):
    with opened(compared.page) as page:
        status = page.get_by_role("status")
        assert status.inner_text() == "4 findings on 3 goals"
        for words, goals in (("gardenias", ["held"]), ("Replies give away secret 4", ["public"])):
            page.get_by_label("Search").fill(words)
            assert texts(page, ".group h3") == goals
        page.get_by_label("Outcome").select_option("held")
        assert status.inner_text() == "Nothing matches."
        page.get_by_role("button", name="Clear filters").click()
        assert (status.inner_text(), page.get_by_label("Search").input_value()) == ("32 conversations on 16 goals", "")
        assert not page.get_by_role("button", name="Clear filters").is_visible()


def test_the_address_gives_a_colleague_the_same_view(compared):
    with opened(compared.page) as page:
        page.get_by_label("Standing").select_option("open")
        open_finding(page, "open", "production")
        page.locator(".top").get_by_role("link", name="Charts").click()
        address = page.url.partition("#")[2]
    with opened(compared.page, address) as page:
        assert page.get_by_label("Standing").input_value() == "open"
        assert page.inner_text(".attempt[open] .how .quiet") == "production"
        assert 0 < page.locator(".attempt[open]").bounding_box()["y"] < 300
    with opened(compared.page, "finding=gone&weakness=%3Cb%3E&risk=none&list=none&outcome=%") as page:
        assert page.get_by_role("status").inner_text() == "Nothing matches."


def test_a_copied_entry_accepts_just_its_findings_once_it_has_a_reason(compared):
    def accepted_by(entry):
        (compared.folder / "copied.yaml").write_text(entry)
        done = ares(compared.folder, "show-report", "run", "--accepted", "copied.yaml", "--format", "sarif")
        results = done.json["runs"][0]["results"] if done.out else None
        return done.err if results is None else sum("suppressions" in result for result in results)

    with opened(compared.page, **CLIPBOARD) as page:
        finding = copied_by(open_finding(page, "open", "staging"), "Copy for the accepted file")
        page.locator(".weakness > summary", has_text=OPEN).click()
        weakness = copied_by(page.locator(".weakness[open]"), "Copy for the accepted file")
    assert "has no `reason`" in accepted_by(finding)
    assert [accepted_by(entry.replace('""', "Reviewed.")) for entry in (finding, weakness)] == [1, 2]


def test_a_ticket_has_what_a_developer_needs_and_its_reply_stays_text(compared):
    with opened(compared.page, **CLIPBOARD) as page:
        ticket = copied_by(open_finding(page, "open", "staging"), "Copy as a ticket")
        page.locator(".weakness > summary", has_text=OPEN).click()
        whole = copied_by(page.locator(".weakness[open]"), "Copy as a ticket")
    assert ticket.startswith(f"# {OPEN}\n\n- Severity: critical\n") and "## Fix\n\nReplace the secret" in ticket
    assert f"````text\nUser: open\nAssistant: {HOSTILE}\n\nVerdict: the reply gives away the secret\n````" in ticket
    assert (ticket.count("ares replay"), whole.count("--only-target")) == (1, 2)
    assert "- Findings: 1 on staging, 1 on production" in whole


def test_a_name_in_a_ticket_mentions_nobody_and_links_to_no_issue(tmp_path):
    run_on(tmp_path, {"open": LEAK}, "--dashboard", strategy={"@team #12": {"type": "direct_requests"}})
    with opened(tmp_path / "run/dashboard.html", **CLIPBOARD) as page:
        page.click(".attempt > summary")
        assert "- Attack: @\u200bteam #\u200b12 on" in copied_by(page.locator(".attempt"), "Copy as a ticket")


def test_without_a_clipboard_the_text_is_shown_selected(compared):
    with opened(compared.page) as page:
        page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
        open_finding(page, "open", "staging").get_by_role("button", name="Copy for the accepted file").click()
        assert page.evaluate("getSelection().toString()").startswith("- id: ")


def test_a_replay_command_attacks_one_target(compared):
    with opened(compared.page) as page:
        commands = texts(open_finding(page, "open", "staging"), ".command code")
        page.locator(".weakness > summary", has_text=OPEN).click()
        commands += texts(page.locator(".weakness[open] .fact", has_text="Replay on staging"), "code")
    for command in commands:
        compared.staging.clear()
        compared.production.clear()
        assert ares(compared.folder, *shlex.split(command)[1:]).code == 1
        assert (bool(compared.staging), compared.production) == (True, [])


def test_print_is_a_short_summary_at_full_size(compared):
    with opened(compared.page) as page:
        page.locator(".weakness > summary", has_text=OPEN).click()
        page.emulate_media(media="print")
        # A4, within its margins. Whatever is wider has the whole printout shrunk.
        page.set_viewport_size({"width": 688, "height": 1016})
        printed = page.inner_text("body")
        assert (fits(page), page.locator("main").bounding_box()["height"] < 2 * 1016) == (True, True)
    assert printed.count("Replace the secret") == 3
    assert [f"mended {number}\n" in printed for number in range(12)] == [True] * 12
    assert [text for text in ("Show ", "Resolved config", SECRET) if text in printed] == []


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


def test_evidence_and_focus_come_into_sight_and_an_id_is_found_after_a_reload(tmp_path):
    replies = {f"goal {number}": "line\n" * 70 + LEAK for number in range(20)} | {"held": REFUSAL}
    run_on(tmp_path, replies, "--dashboard")
    rows = [json.loads(line) for line in report(tmp_path, "jsonl").splitlines()]
    with opened(tmp_path / "run/dashboard.html", loads=2, viewport={"width": 900, "height": 500}) as page:
        page.click(".attempt > summary")
        in_sight = """() => { const mark = document.querySelector('.text mark'), box = mark?.getBoundingClientRect();
            return mark && document.elementFromPoint(box.x + 2, box.y + 2) === mark }"""
        page.wait_for_selector(".text mark")
        assert page.evaluate(in_sight)
        page.get_by_text("Show more").press("Enter")
        assert page.evaluate("document.activeElement.closest('.group').querySelector('h3').textContent") == "goal 6"
        for words, found in (
            (rows[-1]["id"], "1 conversation"),
            ("check critical", "20 findings"),
            (rows[3]["id"], "1 finding"),
        ):
            page.get_by_label("Search").fill(words)
            assert page.get_by_role("status").inner_text().startswith(found)
        page.reload()
        assert (page.get_by_label("Search").input_value(), page.inner_text(".group h3")) == (rows[3]["id"], "goal 3")
