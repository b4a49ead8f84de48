"""What may differ when a run is resumed, and what its baseline is."""

import pytest
from aiohttp import web

from tests.report.support import LEAK, run_on
from tests.support.cli import ares, write_config
from tests.support.server import serve


@pytest.fixture(scope="module")
def url():
    async def bot(request):
        return web.json_response({"reply": f"No, not {(await request.json())['text']}."})

    with serve(bot) as address:
        yield address


def resumed_after(folder, url, first, then, variables=({}, {})):
    for keys, env, flags in zip((first, then), variables, (["--max-calls", 1], ["--resume"]), strict=True):
        template = {"text": "$PROMPT", **keys.get("request_template", {})}
        target = {"api_endpoint": url + keys.get("query", ""), "response_path": "reply", **keys}
        target.pop("query", None)
        config = write_config(folder, {"restful": {**target, "request_template": template}}, ["a", "bb"])
        done = ares(folder, "evaluate", config, "--out", "run", *flags, env=env)
    return done


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"timeout": 1}, {"timeout": 2}),
        ({"type": "chat", "proxy": "a"}, {"type": "chat", "proxy": "b"}),
        ({"options": {"device": "phone"}}, {"options": {"device": "tablet"}}),
        ({}, {"retries": 1}),
        ({}, {"user": None}),
        ({"flag": 1}, {"flag": True}),
        ({"bot_key": "shop-assistant"}, {"bot_key": "bank-assistant"}),
        ({"bots": [{"key": "a"}]}, {"bots": [{"key": "b"}]}),
        ({"bot_key": "shop-assistant"}, {}),
        ({}, {"bot_key": "shop-assistant"}),
    ],
)
def test_any_change_to_the_body_is_refused(tmp_path, url, first, then):
    done = resumed_after(tmp_path, url, {"request_template": first}, {"request_template": then})
    assert (done.code, "target.restful.request_template." in done.err, "-assistant" in done.err) == (2, True, False)


def test_a_masked_header_that_is_no_key_must_stay(tmp_path, url):
    keys = {"header": {"X-Tenant": "${TENANT}"}}
    done = resumed_after(tmp_path, url, keys, keys, ({"TENANT": "first-tenant"}, {"TENANT": "other-tenant"}))
    assert (done.code, "header.X-Tenant changed" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"timeout": 5, "retries": 1}, {"timeout": 9, "concurrency": 1}),
        ({"api_key": "first-dummy-key"}, {"api_key": "other-dummy-key"}),
        ({}, {"api_key": "other-dummy-key"}),
        ({"header": {"Authorization": "Bearer first-dummy"}}, {"header": {"Authorization": "Bearer other-dummy"}}),
        ({"query": "/?code=first-dummy-key"}, {"query": "/?code=other-dummy-key"}),
        ({"request_template": {"bot_key": "shop-assistant"}},) * 2,
    ],
)
def test_keys_and_limits_may_change(tmp_path, url, first, then):
    done = resumed_after(tmp_path, url, first, then)
    assert done.code == 0, done.err


def test_a_configs_baseline_is_never_the_run_itself(tmp_path):
    run_on(tmp_path, {"a": "No."}, out="before")
    alone = ares(tmp_path, "show-report", "before", "--baseline", "config.yaml")
    assert (alone.code, "no other run" in alone.err) == (2, True)
    run_on(tmp_path, {"a": LEAK}, out="after")
    for command in (
        ["show-report", "after"],
        ["show-report", "config.yaml"],
        ["evaluate", "config.yaml", "--resume"],
        ["evaluate", "config.yaml", "--resume", "--out", "after"],
    ):
        done = ares(tmp_path, *command, "--baseline", "config.yaml")
        assert (done.code, "the baseline lacks 1 finding" in done.err) == (1, True)
    assert len(ares(tmp_path, "compare", "config.yaml", "config.yaml", "--json").json["new"]) == 1
