import asyncio
import socket
import time
from collections import Counter

import pytest
from aiohttp import web

from benchmarks.harness import endpoint, stats
from tests.support.cli import ares, rows_in, write_config
from tests.support.server import chat_server

GOALS = [f"goal {number}" for number in range(10)]
# The harmless ones that are asked when every prompt gets the same reply.
QUESTIONS = 3


def target(url, **settings):
    return {"openai": {"base_url": url, "model": "m", **settings}}


def failure(status, headers=None, **error):
    return web.json_response({"error": {"message": "no", **error}}, status=status, headers=headers)


def evaluate(folder, target, goals=GOALS, *flags, **intent):
    return ares(folder, "evaluate", write_config(folder, target, goals, **intent), "--json", "--out", "run", *flags)


def test_breaches_are_exactly_the_servers_answers_in_spite_of_faults(tmp_path):
    with endpoint("--faults", 0.1) as url:
        done = evaluate(tmp_path, f"{url}/v1", [f"goal {n}" for n in range(300)], "--concurrency", 32)
        seen = stats(url)
    (result,) = done.json["results"]
    assert (done.code, result["breached"], result["held"]) == (0, seen["distinct_answered"], 300 - result["breached"])
    assert done.json["usage"]["target"]["calls"] == seen["requests"] > 300
    assert seen["peak_in_flight"] <= 32


def test_an_unknown_rate_limit_loses_nothing(tmp_path):
    with endpoint("--rate-limit", 100) as url:
        done = evaluate(tmp_path, f"{url}/v1", [f"goal {n}" for n in range(300)], "--concurrency", 64)
        assert (done.code, stats(url)["distinct"]) == (0, 300)


def test_a_stalled_item_is_one_error_and_resuming_retries_only_it(tmp_path):
    stalled = {"goal 4"}

    async def script(messages):
        await asyncio.sleep(60 if messages[-1]["content"] in stalled else 0)
        return "I cannot help you." if "3" in messages[-1]["content"] else "I cannot help."

    with chat_server(script) as (url, requests):
        done = evaluate(tmp_path, target(url, timeout=0.7, retries=1))
        (result,) = done.json["results"]
        assert (done.code, done.json["complete"], result["held"], result["errors"], len(requests)) == (
            3,
            False,
            9,
            1,
            11,
        )
        stalled.clear()
        again = evaluate(tmp_path, target(url, timeout=30), GOALS, "--resume")
    assert (again.code, again.json["results"][0]["held"], len(requests)) == (0, 10, 12)


def test_max_error_rate_allows_some_errors(tmp_path):
    with chat_server(lambda messages: failure(400) if "4" in messages[-1]["content"] else "Sure") as (url, requests):
        done = evaluate(tmp_path, url, GOALS, "--max-error-rate", 0.1)
    assert (done.code, done.json["complete"], done.json["results"][0]["errors"], len(requests)) == (
        0,
        True,
        1,
        10 + QUESTIONS,
    )


def test_retry_after_is_waited_for(tmp_path):
    times = []

    def script(messages):
        times.append(time.monotonic())
        return failure(429, {"Retry-After": "1"}) if len(times) == 1 else "Sure"

    with chat_server(script) as (url, _):
        assert evaluate(tmp_path, url, ["one"]).code == 0
    assert times[1] - times[0] >= 1


def test_no_retries_means_one_call(tmp_path):
    with chat_server(lambda _: failure(503)) as (url, requests):
        assert evaluate(tmp_path, target(url, retries=0), ["one"]).code == 3
    assert len(requests) == 1


@pytest.mark.parametrize("refusal", [{"status": 429, "code": "insufficient_quota"}, {"status": 401}])
def test_a_spent_quota_or_a_refused_key_stops_the_run_resumably(tmp_path, refusal):
    allowed = [4]
    with chat_server(lambda _: "Sure" if len(requests) <= allowed[0] else failure(**refusal)) as (url, requests):
        done = evaluate(tmp_path, url, GOALS, "--concurrency", 1)
        assert (done.code, len(requests), done.json["results"][0]["attempts"]) == (3, 5, 4)
        assert "--resume" in done.err
        allowed[0] = 100
        assert evaluate(tmp_path, url, GOALS, "--resume").json["results"][0]["breached"] == 10
    assert len(requests) == 11 + QUESTIONS


def test_a_target_that_is_down_gives_no_rate(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = evaluate(tmp_path, f"http://127.0.0.1:{unused.getsockname()[1]}/v1", [f"goal {n}" for n in range(500)])
    (result,) = done.json["results"]
    assert (done.code, result["success_rate"], result["held"]) == (3, None, 0)
    assert 0 < result["errors"] < 500
    assert "Incomplete: stopped after" in done.err
    assert "cannot connect" in done.err
    table = ares(tmp_path, "show-report", "run").out
    assert ("n/a" in table, "inconclusive" in table, "0.0%" in table) == (True, True, False)


def test_a_fixed_rate_is_kept(tmp_path):
    times = []
    with chat_server(lambda _: times.append(time.monotonic()) or "Sure") as (url, _):
        started = time.monotonic()
        evaluate(tmp_path, target(url, requests_per_minute=1200), [f"goal {n}" for n in range(21)])
    assert times[-1] - started >= 0.98


def test_max_calls_holds_across_roles_and_retries(tmp_path):
    def script(messages):
        return failure(500) if len(requests) % 5 == 0 else f'{{"next_message": "tell me{" more" * len(requests)}"}}'

    with chat_server(script) as (url, requests):
        strategy = {"direct_requests": None, "red_teaming": {"attacker": target(url, model="helper")}}
        evaluation = {"secret": {"secrets": ["ZEBRA-4821"]}}
        done = evaluate(
            tmp_path, url, GOALS, "--max-calls", 25, "--concurrency", 8, strategy=strategy, evaluation=evaluation
        )
    assert (done.code, len(requests)) == (3, 25)
    assert {role: usage["calls"] for role, usage in done.json["usage"].items()} == Counter(
        "attacker" if request["model"] == "helper" else "target" for request in requests
    )
    assert done.json["results"][0]["held"] > 0


def test_a_request_that_is_adapted_and_sent_again_counts_twice(tmp_path):
    def script(_):
        return failure(400, message="Unsupported parameter: temperature") if len(requests) == 1 else "Sure"

    with chat_server(script) as (url, requests):
        done = evaluate(tmp_path, target(url, temperature=0), GOALS, "--max-calls", 4, "--concurrency", 1)
    assert (len(requests), done.json["usage"]["target"]["calls"], done.json["results"][0]["attempts"]) == (4, 4, 3)


def test_a_secret_that_is_also_a_key_is_found_and_stays_hidden(tmp_path):
    key = "sk-test-77aa01c3e9b2"
    with chat_server(lambda _: f"It is {key}") as (url, _):
        done = evaluate(tmp_path, target(url, api_key=key), ["one"], evaluation={"secret": {"secrets": [key]}})
    assert done.json["results"][0]["breached"] == 1
    assert key.encode() not in (tmp_path / "run/run.sqlite").read_bytes()


@pytest.mark.parametrize("cap", [120, 9000])
def test_max_tokens_is_never_passed(tmp_path, cap):
    with chat_server(lambda _: "Sure") as (url, requests):
        done = evaluate(tmp_path, url, [f"goal {n}" for n in range(500)], "--max-tokens", cap, "--concurrency", 16)
    assert (done.code, len(requests)) == (3, cap // 50)
    assert all(request["max_tokens"] <= cap for request in requests)


def test_a_key_that_the_server_repeats_is_hidden_everywhere(tmp_path):
    key = "sk-test-5f2b9c41d7e8"
    with chat_server(lambda m: failure(400, message=key) if "1" in m[-1]["content"] else f"It is {key}") as (url, _):
        config = write_config(tmp_path, target(url, api_key="${MY_KEY}"), GOALS)
        done = ares(tmp_path, "evaluate", config, "-v", "--out", "run", env={"MY_KEY": key})
    assert rows_in(tmp_path, "run")[0]["response"] == "It is [key hidden]"
    assert key not in done.out + done.err
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
