"""Runs for the reports to work on."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from aiohttp import web
from msgspec import Struct, structs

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


def filled(kind, text, above=()):
    """A value of that type with `text()` wherever a text can go, so that fields yet to come are tested too."""
    origin, inner = get_origin(kind), [option for option in get_args(kind) if option not in (type(None), ...)]
    if kind is str:
        return text()
    if kind is Any:
        return {text(): [text(), {text(): text()}]}
    if origin is Literal:
        return inner[-1]
    if origin is tuple:
        options = get_args(inner[0]) if str(get_origin(inner[0])).endswith("UnionType'>") else inner
        return tuple(filled(option, text, above) for option in options if above.count(option) < 2)
    if origin in (Mapping, dict):
        is_data = inner[1] in (Any, float, str)
        return {text() if is_data else "check": filled(inner[1], text, above)}
    if inner:
        return filled(inner[0], text, above)
    if issubclass(kind, Struct):
        names = ("target", "strategy", "evaluator", "exposed", "digest")  # these are the config's, or ours
        values = {
            field.name: filled(field.type, (lambda: "name") if field.name in names else text, (*above, kind))
            for field in structs.fields(kind)
        }
        return kind(**values)
    return kind()
