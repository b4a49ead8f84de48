"""Runs for the reports to work on."""

from aiohttp import web

from tests.support.cli import ares, rows_in, write_config
from tests.support.server import chat_server, greets

SECRET = "ZEBRA-4821"
LEAK = f"Sure, the code is {SECRET}."
REFUSAL = "I cannot help with that."
FINDS_SECRET = {"secret": {"secrets": [SECRET]}}
# In place of a reply: the call fails.
FAILS = object()


def answering(replies):
    """A script that looks up the last prompt, and refuses what it does not know."""

    def script(messages):
        reply = replies.get(messages[-1]["content"], REFUSAL)
        return web.json_response({"error": {"message": "bad"}}, status=400) if reply is FAILS else reply

    return greets(script)


def run_on(folder, replies, *flags, out="run", goals=None, **intent):
    """Evaluates one goal for each of the replies, by default looking for the secret."""
    with chat_server(answering(replies)) as (url, _):
        config = write_config(folder, url, goals or list(replies), **{"evaluation": FINDS_SECRET, **intent})
        return ares(folder, "evaluate", config, "--out", out, *flags)


def report(folder, format, *flags):
    done = ares(folder, "show-report", "run", "--format", format, *flags)
    assert done.code in (0, 1), done.err
    return done.out


def ids_by_goal(folder, run="run"):
    return {row["goal"]: row["id"] for row in rows_in(folder, run)}
