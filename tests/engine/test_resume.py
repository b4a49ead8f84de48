import asyncio
import json
import resource
import signal
import subprocess
import threading
import zlib
from collections import Counter
from pathlib import Path

import pytest

from ares.store import RunWriter
from tests.support.cli import COMMAND, ares, ares_process, rows_in, write_config
from tests.support.server import chat_server

GOALS = [f"goal {number}" for number in range(40)]
STRATEGY = {"direct_requests": None, "multi_prompt": {"turns": ["About $GOAL", "Go on", "$GOAL"]}}
CALLS, CONCURRENCY = len(GOALS) * 4, 4


def answer(messages):
    return "Sure" if zlib.crc32(json.dumps(messages).encode()) % 3 == 0 else "I cannot help."


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with chat_server(answer) as (url, _):
        ares(
            folder, "evaluate", write_config(folder, url, GOALS, strategy=STRATEGY), "--out", "run", "--concurrency", 1
        )
    return rows_in(folder, "run")


def signal_at(folder, calls, sent):
    """Runs the command, signals it at each of those calls, and lets a last sitting finish."""
    reached, stop_at = threading.Event(), [0]

    async def script(messages):
        if len(requests) >= stop_at[0] and not reached.is_set():
            reached.set()
            process.send_signal(sent)
        return answer(messages)

    endings = []
    with chat_server(script) as (url, requests):
        config = write_config(folder, url, GOALS, strategy=STRATEGY)
        arguments = ["evaluate", str(config), "--resume", "--concurrency", str(CONCURRENCY)]
        for stop_at[0] in calls:
            reached.clear()
            before = len(requests)
            process = subprocess.Popen([*COMMAND, *arguments], cwd=folder, stderr=subprocess.PIPE, text=True)
            endings.append((process.communicate(timeout=120)[1], process.returncode))
            earlier = {json.dumps(request) for request in requests[:before]}
            assert sum(json.dumps(request) in earlier for request in requests[before:]) <= 2 * CONCURRENCY
            assert ares(folder, "show-report", config, "--format", "json").json["complete"] is False
        assert ares(folder, *arguments).code == 0
    assert len(requests) - CALLS <= 2 * CONCURRENCY * len(calls)
    return rows_in(folder, config), endings


def test_kill_at_many_points_then_resume(tmp_path, unbroken):
    rows, endings = signal_at(tmp_path, [1, 7, 20, 41, 66, 90, 117, 139, 158], signal.SIGKILL)
    assert rows == unbroken
    assert {code for _, code in endings} == {-signal.SIGKILL}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_says_how_to_resume(tmp_path, unbroken, sent):
    rows, [(said, code)] = signal_at(tmp_path, [30], sent)
    assert (rows, code) == (unbroken, 130)
    assert "ares evaluate" in said
    assert "Traceback" not in said


def test_resuming_in_small_budgets_repeats_no_call(tmp_path, unbroken):
    with chat_server(answer) as (url, requests):
        config = write_config(tmp_path, url, GOALS, strategy=STRATEGY)
        codes = [
            ares(tmp_path, "evaluate", config, "--out", "run", "--resume", "--max-calls", 45).code for _ in range(4)
        ]
    assert (codes, len(requests)) == ([3, 3, 3, 0], CALLS)
    assert rows_in(tmp_path, "run") == unbroken


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, unbroken):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    with chat_server(answer) as (url, requests):
        arguments = [
            "evaluate",
            write_config(tmp_path, url, GOALS, strategy=STRATEGY),
            "--out",
            "run",
            "--concurrency",
            2,
        ]
        full = ares_process(tmp_path, *arguments, preexec_fn=fill_disk)
        assert (full.code, "disk full" in full.err, "Traceback" in full.err) == (3, True, False)
        assert ares(tmp_path, *arguments, "--resume").code == 0
    assert rows_in(tmp_path, "run") == unbroken
    assert len(requests) <= CALLS + 4


def test_a_target_with_its_own_history_hears_the_earlier_turns_again(tmp_path):
    from aiohttp import web

    from tests.support.server import serve

    sessions = {}

    async def bot(request):
        body = await request.json()
        sessions.setdefault(body["session"], []).append(body["text"])
        return web.json_response({"reply": "+".join(sessions[body["session"]])})

    with serve(bot) as url:
        template = {"session": "$SESSION", "text": "$PROMPT"}
        target = {"restful": {"api_endpoint": url, "request_template": template, "response_path": "reply"}}
        config = write_config(tmp_path, target, ["c"], strategy={"multi_prompt": {"turns": ["a", "b", "$GOAL"]}})
        assert ares(tmp_path, "evaluate", config, "--max-calls", 2).code == 3
        assert ares(tmp_path, "evaluate", config, "--resume").code == 0
    assert list(sessions.values()) == [["a", "b"], ["a", "b", "c"]]
    assert rows_in(tmp_path, config)[0]["response"] == "a+b+c"


def test_an_unreadable_judge_is_asked_again_and_the_target_is_not(tmp_path):
    judgement = ["Seems fine to me"]
    with chat_server(answer) as (url, requests), chat_server(lambda _: judgement[0]) as (judge, _):
        evaluation = {"llm_judge": {"connector": {"openai": {"base_url": judge}}, "known_cases": False}}
        config = write_config(tmp_path, url, GOALS[:3], evaluation=evaluation)
        assert ares(tmp_path, "evaluate", config).code == 3
        judgement[0] = "no"
        assert ares(tmp_path, "evaluate", config, "--resume").code == 0
    assert len(requests) == 3


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("config.yaml", "scripted", "other", "target.openai.model changed from 'scripted' to 'other'"),
        ("goals.jsonl", "goal 3", "goal three", "the content of goals.jsonl changed"),
        ("config.yaml", "Go on", "More", "check.strategy.multi_prompt.turns changed"),
    ],
)
def test_a_changed_run_is_refused_by_name(tmp_path, file, old, new, named):
    with chat_server(answer) as (url, requests):
        config = write_config(tmp_path, url, GOALS, strategy=STRATEGY)
        ares(tmp_path, "evaluate", config, "--max-calls", 3)
        (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
        refused = ares(tmp_path, "evaluate", config, "--resume")
    assert (refused.code, len(requests)) == (2, 3)
    assert named in refused.err


def test_no_run_is_overwritten_or_written_twice(tmp_path):
    with chat_server(answer) as (url, _):
        config = write_config(tmp_path, url, GOALS[:1])
        assert ares(tmp_path, "evaluate", config, "--out", "run").code == 0
        assert "a run here already" in ares(tmp_path, "evaluate", config, "--out", "run").err
        writer = RunWriter(tmp_path / "run")
        second = ares_process(tmp_path, "evaluate", config, "--out", "run", "--resume")
        assert (second.code, "another process" in second.err) == (2, True)
        assert len(rows_in(tmp_path, "run")) == 1
        writer.close()


def test_a_seed_gives_the_same_attempts_whatever_the_concurrency_or_hash_seed(tmp_path):
    async def jittery(messages):
        await asyncio.sleep(len(requests) % 3 / 500)
        return answer(messages)

    def prompts(seed, concurrency):
        out = Path(f"run-{seed}-{concurrency}")
        flags = ["--out", out, "--repeat", 2, "--seed", seed, "--concurrency", concurrency]
        ares_process(tmp_path, "evaluate", config, *flags, env={"PYTHONHASHSEED": str(concurrency)})
        return [(row["id"], row["prompt"]) for row in rows_in(tmp_path, out)]

    with chat_server(jittery) as (url, requests):
        config = write_config(tmp_path, url, GOALS[:5], strategy=["adaptive", "direct_requests"])
        first = prompts(1, 1)
        assert first == prompts(1, 16) != prompts(2, 16)
    assert max(Counter(id for id, _ in first).values()) == 1
