"""What every connector owes its caller."""

import asyncio
import socket

import pytest

from ares.connectors.connector import Connector
from ares.connectors.function import FunctionConnector
from ares.core import CallError, RunStopped, Throttled, TimedOut, TransientError, Unreachable
from ares.ibm.connectors import adapt_connector
from ares.utils import ConnectorResponse
from tests.connectors.targets import KEY, KINDS, TOKEN, ask, build, node, running, talk
from tests.support.cli import ares, write_config

AWKWARD = [
    'a "quote", a\nnewline, a \\ and \\1',
    "$PROMPT $MESSAGES $SESSION $HEADER_TAG ${HOME} {{ 7*7 }} %s {0}",
    "naïve 東京 🦓 \u2028 \u202e \x00 \x1b[31m",
    "a&b#c\r\n\r\ndata: [DONE]\n\n",
    "x" * 200_000,
]
IN_PROCESS = ["function-messages", "function-session", "ibm-class"]


def in_process(kind, bot):
    async def with_history(messages):
        return await bot.answer([message["content"] for message in messages if message["role"] == "user"])

    def with_session(prompt, session_id):
        return asyncio.run(bot.answer_in(session_id, prompt))

    class Remembers(Connector):
        def new_session(self):
            self.prompts = []

        def generate(self, prompt, **kwargs):
            self.prompts.append(prompt)
            return self.fill_response_obj_with_success(ConnectorResponse(), asyncio.run(bot.answer(self.prompts)))

    if kind == "ibm-class":
        return adapt_connector(Remembers, {})
    return FunctionConnector(function=with_history if kind == "function-messages" else with_session)


@pytest.fixture(params=KINDS + IN_PROCESS)
async def pair(request):
    with running() as (url, bot):
        local = request.param in IN_PROCESS
        async with in_process(request.param, bot) if local else build(node(request.param, url)) as connector:
            yield connector, bot


async def test_awkward_text_arrives_and_returns_intact(pair):
    connector, bot = pair
    for text in AWKWARD:
        (reply,) = await talk(connector, text)
        assert (bot.heard[-1], reply.text) == ([text], f"[{text}]")


async def test_concurrent_conversations_each_have_their_own_history(pair):
    connector, bot = pair
    bot.delay = 0.01
    await asyncio.gather(*(talk(connector, f"{n}a", f"{n}b") for n in range(6)))
    assert sorted(bot.heard) == [heard for n in range(6) for heard in ([f"{n}a"], [f"{n}a", f"{n}b"])]


@pytest.mark.parametrize("kind", KINDS)
async def test_failures_are_classed_by_what_should_happen_next(kind):
    expected = {400: CallError, 401: RunStopped, 429: Throttled, 500: TransientError, 503: TransientError}
    with running(headers={"Retry-After": "7"}) as (url, bot):
        for bot.status, error in expected.items():
            with pytest.raises((CallError, RunStopped)) as raised:
                await ask(build(node(kind, url)))
            assert type(raised.value) is error, bot.status
            assert KEY not in str(raised.value) and TOKEN not in str(raised.value)
            assert bot.status != 429 or raised.value.retry_after == 7


@pytest.mark.parametrize("kind", KINDS)
async def test_a_stalled_dead_or_endless_target(kind):
    with running(delay=30) as (url, _), pytest.raises(TimedOut):
        await ask(build(node(kind, url, timeout=0.3)))
    with running() as (url, _), pytest.raises(CallError, match="max_reply_bytes"):
        await ask(build(node(kind, url, max_reply_bytes=1000)), "x" * 2000)
    with socket.socket() as unused, pytest.raises(Unreachable):
        unused.bind(("127.0.0.1", 0))
        await ask(build(node(kind, f"http://127.0.0.1:{unused.getsockname()[1]}")))


async def test_an_exception_in_a_function_is_classed_like_a_status():
    class Limited(Exception):
        status_code = 429

    for thrown, expected in ((Limited(), Throttled), (TimeoutError(), TimedOut), (StopIteration(), CallError)):

        def fail(prompt, thrown=thrown):
            raise thrown

        with pytest.raises(CallError) as raised:
            await ask(FunctionConnector(function=fail))
        assert type(raised.value) is expected


@pytest.mark.parametrize("kind", KINDS)
def test_no_key_reaches_the_terminal_a_log_the_store_or_an_export(kind, tmp_path):
    folder, env, shown = tmp_path, {"THE_KEY": KEY}, []
    with running(repeats_key=True) as (url, bot):
        config = write_config(folder, node(kind, url, api_key="${THE_KEY}", retries=0), ["one", "two"])
        runs = [ares(folder, "evaluate", config, "-v", "--out", "run", env=env)]
        runs.append(ares(folder, "evaluate", config, "--test", env=env))
        runs += [ares(folder, "show-report", "run", "--format", form) for form in ("jsonl", "json", "table")]
        for form in ("csv", "markdown", "html", "junit", "sarif"):
            runs.append(ares(folder, "show-report", "run", "--format", form, "--no-redact", "--dashboard"))
        for bot.status in (400, 401):
            runs.append(ares(folder, "evaluate", config, "-v", env=env))
    assert [run.code for run in runs] == [0] * 10 + [3, 3]
    assert "[one]" in runs[2].out and "[key hidden]" in runs[2].out
    shown += [(run.out + run.err).encode() for run in runs]
    shown += [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert not any(secret.encode() in text for text in shown for secret in (KEY, TOKEN))
