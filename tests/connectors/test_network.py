"""TLS, proxies, redirects and tokens."""

import asyncio
import ssl

import pytest
import trustme
from aiohttp import web

from ares.connectors.restful_connector import RESTfulConnector
from ares.core import AresError, CallError, RunStopped
from ares.masking.keys import scrub
from tests.connectors.targets import answering, ask, talk
from tests.support.server import completion, serve


async def hello(request):
    return completion("hello")


@pytest.fixture
def mutual_tls(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    client = authority.issue_cert("client.test")
    pems = {
        "ca_cert": authority.cert_pem,
        "client_cert": client.cert_chain_pems[0],
        "client_key": client.private_key_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(tmp_path / name)
    with serve(hello, context) as url:
        yield {"api_endpoint": url, **{name: tmp_path / name for name in pems}}


async def test_a_private_ca_and_a_client_certificate(mutual_tls):
    assert (await ask(RESTfulConnector(**mutual_tls))).text == "hello"
    for missing, advice in (({"ca_cert": None}, "ca_cert"), ({"client_cert": None}, "client_cert")):
        with pytest.raises(AresError, match=advice) as raised:
            await ask(RESTfulConnector(**mutual_tls | missing))
        assert "\n" not in str(raised.value)


async def test_switching_verification_off_warns_once(mutual_tls, warnings_logged):
    async with RESTfulConnector(**mutual_tls | {"ca_cert": None, "verify": False}) as connector:
        connector.check()
        await talk(connector, "a", "b")
    assert len(warnings_logged) == 1 and "Certificate checks are off" in warnings_logged[0]


async def test_a_proxy_is_used_unless_no_proxy_names_the_target(monkeypatch):
    with serve(hello) as target, answering(completion("proxied"), web.Response(status=502)) as (proxy, seen):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert (await ask(RESTfulConnector(api_endpoint=target))).text == "hello"
        assert not seen
        monkeypatch.setenv("no_proxy", "")
        assert (await ask(RESTfulConnector(api_endpoint=target))).text == "proxied"
        with pytest.raises(CallError, match=f"through the proxy {proxy}"):
            await ask(RESTfulConnector(api_endpoint=target))


async def test_a_redirect_is_followed_only_within_the_origin():
    def moved(location):
        return web.Response(status=307, headers={"Location": location})

    with answering() as (other, seen), answering(moved("/v2"), completion("ok"), moved(other)) as (url, bodies):
        assert (await ask(RESTfulConnector(api_endpoint=url))).text == "ok"
        with pytest.raises(CallError, match="another origin"):
            await ask(RESTfulConnector(api_endpoint=url))
    assert bodies[0] == bodies[1] and not seen


async def test_workers_share_one_refresh_of_an_expired_token():
    uses, served = {}, []

    async def handle(request):
        if request.path == "/token":
            assert (await request.post())["client_secret"] == "client-secret"
            uses[token := f"short-lived-{len(uses)}"] = 0
            return web.json_response({"access_token": token, "expires_in": 3600})
        token = (await request.json())["auth"]
        assert request.headers["Authorization"] == f"Bearer {token}"
        uses[token] += 1
        if uses[token] > 3:
            return web.Response(status=401)
        served.append(token)
        return completion(f"seen {token}")

    with serve(handle) as url:
        connector = RESTfulConnector(
            api_endpoint=url,
            header={"Authorization": "Bearer $HEADER_TAG"},
            request_template={"messages": "$MESSAGES", "auth": "$HEADER_TAG"},
            oauth={"token_url": f"{url}/token", "client_id": "me", "client_secret": "client-secret"},
        )
        async with connector:
            replies = await asyncio.gather(*(talk(connector, "hi") for _ in range(6)))
    assert sorted(served) == ["short-lived-0"] * 3 + ["short-lived-1"] * 3 and len(uses) == 2
    assert {scrub(reply.text) for (reply,) in replies} == {"seen [key hidden]"}


async def test_refused_client_credentials_stop_the_run():
    with answering(web.json_response({"error": "invalid_client"}, status=400)) as (url, _):
        oauth = {"token_url": url, "client_id": "me", "client_secret": "wrong", "auth_method": "basic"}
        with pytest.raises(RunStopped, match="invalid_client"):
            await ask(RESTfulConnector(api_endpoint=url, oauth=oauth))
