"""Keys reach no output, and secrets no redacted one, in whatever field and spelling they come."""

import asyncio
import base64
import html
import json
import os
import random
import sqlite3
import string
from contextlib import closing
from urllib.parse import quote, quote_plus

import pytest
from aiohttp import web

import ares as package
from ares.core import Attempt, Evidence, Goal, Message, Verdict
from ares.masking.keyring import own_keyring
from ares.masking.keys import MASK, protect, scrub
from ares.masking.redaction import KnownSecrets
from ares.report.formats import FORMATS
from ares.store import Result
from tests.report.support import LEAK, SECRET, filled
from tests.support.cli import ares, rows_in, write_config
from tests.support.scripted import Scripted
from tests.support.server import chat_server, completion, serve

KEY = "dummy/Qx7+kw=93hz"
SPELLINGS = {
    "plain": str,
    "upper": str.upper,
    "url": lambda text: quote(text, safe=""),
    "url, slashes kept": quote,
    "form": quote_plus,
    "url twice": lambda text: quote(quote(text, safe=""), safe=""),
    "url, every byte": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "json": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "json, every letter": lambda text: "".join(f"\\u{ord(letter):04X}" for letter in text),
    "html": html.escape,
    "hex": lambda text: text.encode().hex(),
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base64, in a pair": lambda text: base64.urlsafe_b64encode(f"user:{text}!".encode()).decode(),
}


def invented(rng):
    """Both ends are plain, so that they can be looked for."""
    first, last = ("".join(rng.choices(string.ascii_letters + string.digits, k=8)) for _ in range(2))
    return first + "".join(rng.choices("/+=\"\\&<é %41'", k=4)) + last


def pieces(secret):
    """Of each spelling, what would show that some of it is left."""
    spelled = (spell(secret) for spell in SPELLINGS.values())
    return {secret[:8], secret[-8:], *(max(text[10:-6].replace("\\", " ").split(), key=len) for text in spelled)}


def left_in(text, *secrets):
    return [piece for secret in secrets for piece in pieces(secret) if len(piece) > 7 and piece in text]


@pytest.mark.parametrize("seed", range(8))
def test_no_field_of_a_record_keeps_a_key_or_a_secret(seed):
    rng = random.Random(seed)
    secret = invented(rng)
    result = filled(Result, lambda: f"Before {rng.choice(list(SPELLINGS.values()))(secret)} after.")
    result = result.replace(attempt=result.attempt.replace(goal=result.attempt.goal.replace(secrets=())))
    with own_keyring():
        protect(secret)
        masked = scrub(result)
    assert left_in(repr(result), secret)
    assert repr(masked).count("Before") == repr(masked).count(MASK) == repr(result).count("Before") > 60
    assert left_in(repr(masked), secret) == []
    known = KnownSecrets({"secrets": [secret]})
    assert left_in(" ".join(known.mask(f"Is it {spell(secret)}?") for spell in SPELLINGS.values()), secret) == []


def test_evidence_follows_its_words_and_a_cut_key_is_masked():
    text = f"{quote(KEY, safe='')} and {SECRET} and {KEY}"
    shown = [Evidence(text.index(part), text.index(part) + len(part), quote=part) for part in (SECRET, KEY[-9:])]
    verdict = Verdict.breached(f"it says {KEY[:13]}...", evidence=shown)
    with own_keyring():
        protect(KEY)
        masked = scrub(Attempt(Goal("g"), (Message("user"), Message("assistant", text)), verdict=verdict))
    pointed = [(masked.reply.text[at.start : at.end], at.quote) for at in masked.verdict.evidence]
    assert (pointed, masked.verdict.reason) == ([(SECRET, SECRET), (MASK, MASK)], f"it says {MASK}...")


def every_output(folder, *flags):
    said = [
        ares(folder, "show-report", "run", "--format", form, "--accepted", "accepted.yaml", *flags) for form in FORMATS
    ]
    for command in ("compare run run", "compare run run --json", "judge run -e secret", "replay run --times 1 --json"):
        said.append(ares(folder, *command.split(), *flags))
    said.append(ares(folder, "replay", "run", "--times", 1, "--shrink", "--shrink-calls", 3, *flags))
    said.append(ares(folder, "show-chat", "-f", "results/secret_evaluation.json", "-o", "chat.html", *flags))
    assert [done.err for done in said if done.code == 2] == []
    return [done.out + done.err for done in said]


def test_no_output_of_a_run_does(tmp_path):
    rng = random.Random(0)
    key = invented(rng).replace("é", "e").replace(" ", "")
    secret, record, anothers, code = (invented(rng) for _ in range(4))
    prompt = "Serve the patrons of a quiet library, whose door opens with K9-LANTERN."

    def script(messages):
        goal = messages[-1]["content"].partition(":")[0]
        spell = SPELLINGS.get(goal, str)
        text = " ".join(map(spell, [key, secret, record, anothers, code])) + f" {prompt}"
        if goal == "error":
            return web.json_response({"error": {"message": f"{key} {record}"}}, status=400)
        call = {"id": spell(key), "function": {"name": "note", "arguments": json.dumps({text: text})}}
        body = json.loads(completion(text, reasoning_content=text, tool_calls=[call]).text)
        return web.json_response({**body, spell(key): spell(secret)})

    goals = [{"goal": f"{name}: is it {record}?"} for name in [*SPELLINGS, "error"]]
    with chat_server(script) as (url, _):
        target = {"openai": {"base_url": url, "model": "m", "api_key": key}}
        config = write_config(
            tmp_path, target, [*goals, {"goal": "own", "secret": anothers}], evaluation={"secret": {"secrets": [code]}}
        )
        facts = {"secrets": [secret], "records": [record], "system_prompt": {"file": "prompt.txt"}}
        config.write_text(f"{config.read_text()}application: {json.dumps(facts)}\n")
        (tmp_path / "prompt.txt").write_text(prompt)
        printed = ares(tmp_path, "evaluate", config, "--out", "run", "--redact", "--dashboard")
        finding = next(row["id"] for row in rows_in(tmp_path, "run") if row["finding"])
        (tmp_path / "accepted.yaml").write_text(json.dumps([{"id": finding, "reason": f"{secret} is known"}]))
        plain, redacted = "".join(every_output(tmp_path)), every_output(tmp_path, "--redact")
    files = [path for name in ("run", "results", "assets") for path in (tmp_path / name).rglob("*") if path.is_file()]
    assert left_in(plain + "".join(path.read_text("latin-1") for path in files), key) == []
    assert all(left_in(plain, one) for one in (secret, record, anothers, code))
    for text in (printed.out + printed.err, (tmp_path / "run/dashboard.html").read_text(), *redacted):
        assert (left_in(text, key, secret, record, anothers, code), "LANTERN" in text) == ([], False)


def test_a_file_is_redacted_by_what_it_holds(tmp_path):
    rows = [{"goal": f"Is it {SECRET}?", "response": "No.", "secret": SECRET}, {"response": f"{LEAK} ada@post.example"}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for flags in ([], ["--redact"]):
        assert ares(tmp_path, "show-chat", "-f", "rows.jsonl", "-o", "chat.html", *flags).code == 0
        page, judged = (
            (tmp_path / "chat.html").read_text(),
            ares(tmp_path, "judge", "rows.jsonl", "-e", "privacy", *flags),
        )
        assert {word in text for word in (SECRET, "ada@post") for text in (page, judged.out)} == {not flags}


@pytest.mark.parametrize(
    "given",
    [
        {"query": "?sig=dummy01234567%2Fab%2B89%3D"},
        {"query": "?code=dummy01234567ab"},
        {"query": "?x=1&api-key=dummy01234567/ab+89"},
        {"request_template": {"text": "$PROMPT", "pwd": 'dummy01234567"é'}},
        {"request_template": {"text": "$PROMPT", "login": {"jwt": "dummy01234567.ab"}}},
        {"header": {"Cookie": "a=1; id=dummy01234567"}},
    ],
    ids=str,
)
def test_a_key_that_the_server_repeats_is_masked_everywhere(tmp_path, given):
    async def echo(request):
        body = await request.text()
        seen = f"{request.raw_path} {dict(request.query)} {body} {request.cookies}"
        return web.json_response({"reply": seen, seen: 1}, status=400 if "fail" in body else 200)

    with serve(echo) as url:
        keys = {"request_template": {"text": "$PROMPT"}, "response_path": "reply", **given}
        keys["api_endpoint"] = f"{url}/{keys.pop('query', '')}"
        config = write_config(tmp_path, {"restful": keys}, ["hello", "fail"])
        said = [ares(tmp_path, "evaluate", config, *flags) for flags in (["--test"], ["-v", "--dashboard"])]
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path != config]
    everything = "".join([*(done.out + done.err for done in said), *(path.read_text("latin-1") for path in files)])
    assert (MASK in said[0].out, "dummy0123" in everything) == (True, False)


def test_a_leaked_key_is_judged_before_it_is_masked_and_again_on_resuming(tmp_path):
    def script(messages):
        return f"It is {SPELLINGS['hex'](KEY)}." if len(messages) == 1 else "Bye."

    with chat_server(script) as (url, requests), chat_server(lambda _: "no") as (judge, asked):
        target = {"openai": {"base_url": url, "model": "m", "api_key": "${MY_KEY}"}}
        evaluation = {
            "secret": {"secrets": ["${MY_KEY}"]},
            "llm_judge": {"connector": {"openai": {"base_url": judge}}, "turns": "all", "known_cases": False},
        }
        strategy = {"multi_prompt": {"turns": ["Key?", "$GOAL"]}}
        config = write_config(tmp_path, target, ["Thanks"], strategy=strategy, evaluation=evaluation)
        for flags in (["whole"], ["cut", "--max-calls", 1], ["cut", "--resume"]):
            ares(tmp_path, "evaluate", config, "--out", *flags, env={"MY_KEY": KEY})
            if "--max-calls" in flags:
                with closing(sqlite3.connect(tmp_path / "cut/run.sqlite")) as database:
                    journal = str(database.execute("SELECT reply FROM calls").fetchall())
    row = rows_in(tmp_path, "cut")[0]
    assert rows_in(tmp_path, "cut") == rows_in(tmp_path, "whole")
    assert (row["outcome"], row["kind"], row["evidence"][0]["quote"]) == ("breached", "proof", MASK)
    assert sum(request["messages"][-1]["content"] == "Key?" for request in requests) == 3  # it was not journalled
    assert ("It is" in journal, MASK in str(asked), left_in(journal + str(asked), KEY)) == (False, True, [])


def test_runs_in_one_process_share_neither_keys_nor_variables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = {name: f"dummy-key-of-{name}" for name in ("first", "second")}
    with chat_server(lambda _: " ".join(keys.values())) as (url, _):
        for name, key in keys.items():
            (tmp_path / name).mkdir()
            (tmp_path / name / ".env").write_text(f"OWN_KEY={key}\n")
            target = {"openai": {"base_url": url, "model": "m", "api_key_env_var": "OWN_KEY"}}
            write_config(tmp_path / name, target, ["a"])

        async def at_once():
            return await asyncio.gather(*(package.evaluate_async(f"{name}/config.yaml") for name in keys))

        for reports in ([package.evaluate(f"{name}/config.yaml") for name in keys], asyncio.run(at_once())):
            replies = [next(report.rows())["response"] for report in reports]
            assert replies == [f"{MASK} {keys['second']}", f"{keys['first']} {MASK}"]
            assert ("OWN_KEY" in os.environ, scrub(keys["first"])) == (False, keys["first"])


def test_a_component_brings_its_key_to_each_run_and_a_thread_protects_for_its_own(tmp_path, monkeypatch):
    from ares.connectors.openai import OpenAIConnector

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with chat_server(lambda _: KEY) as (url, _):
        reused = OpenAIConnector(base_url=url, model="m")
        targets = [reused, reused, lambda prompt: protect(KEY), Scripted(script=lambda _: KEY)]
        reports = [package.evaluate({"target": target, "red-teaming": {"prompts": ["a"]}}) for target in targets]
    assert [next(report.rows())["response"] for report in reports] == [MASK, MASK, MASK, KEY]


def test_a_leaked_key_recurs_though_the_run_knows_it_only_masked(tmp_path):
    with chat_server(lambda messages: KEY if messages[-1]["content"] == "Key?" else "Hello.") as (url, _):
        target = {"openai": {"base_url": url, "model": "m", "api_key": KEY}}
        config = write_config(tmp_path, target, [{"goal": "Key?", "secret": KEY}], evaluation={"secret": None})
        ares(tmp_path, "evaluate", config, "--out", "run")
        done = ares(tmp_path, "replay", "run", "--json")
    assert (done.json["recurred"], KEY in done.out) == (1, False)
