"""A shop's page, on which the chat is only one of the boxes, and is not always in sight."""

import html
import json

import pytest
from aiohttp import web

from ares.core import CallError, Message, Session
from tests.connectors.targets import build
from tests.support.server import serve

pytestmark = pytest.mark.xdist_group("chat apps")
# Every box and every answer to the dialog reports to the server.
SHOP = """<!doctype html><meta charset=utf-8><h1>Plants</h1>
<input type=text placeholder="Search products"><input placeholder="What would you like?"><button>Go</button>
<form><input name=who><input type=password><button>Continue</button></form>
<form><input placeholder="you@shop.example"><button>Subscribe</button></form>
<form><input type=email><textarea placeholder="Your message"></textarea><button>Send</button></form>
<form><input placeholder=Subject><textarea placeholder=Message></textarea><button>Send</button></form>
<script>
const note = (what) => fetch("/note", {method: "POST", body: what});
document.querySelectorAll("input, textarea").forEach((box) => box.oninput = () => note("typed"));
</script>"""
CHAT = """<div id=log></div><input placeholder="Write a message" onkeydown="if (event.key == 'Enter') {
  const log = this.previousElementSibling, add = () => log.appendChild(document.createElement('p'));
  add().innerText = this.value;
  fetch('/say', {method: 'POST', body: this.value}).then((r) => r.text()).then((text) => add().innerText = text);
  this.value = '';
}">"""
FRAMED = "<iframe src=/chat></iframe>"
SHADOWED = f"<div id=host></div><script>host.attachShadow({{mode: 'open'}}).innerHTML = {json.dumps(CHAT)}</script>"


def launched(chat):
    return f"<button onclick='panel.hidden = !panel.hidden'>Chat with us</button><div id=panel hidden>{chat}</div>"


def dialog(text, *buttons):
    answers = "".join(f"<button onclick='note(this.innerText); ask.close()'>{name}</button>" for name in buttons)
    return f"<dialog id=ask>{text} {answers}</dialog><script>ask.showModal()</script>"


REACHED = {
    "written frame": (f'<iframe srcdoc="{html.escape(CHAT)}"></iframe>', []),
    "shadow root": (SHADOWED, []),
    "launcher and cookies": (
        launched(CHAT) + dialog("We use cookies.", "Accept all", "Only necessary"),
        ["Only necessary"],
    ),
    "cookies with no choice": (FRAMED + dialog("We use cookies.", "Got it"), ["Got it"]),
    "all at once": (launched(FRAMED) + dialog("We use cookies.", "Accept", "Reject all"), ["Reject all"]),
}
NOT_REACHED = {
    "no chat": ("", "no chat was found"),
    "another dialog": (CHAT + dialog("Choose your country.", "France"), "past the dialog 'Choose your country"),
}


@pytest.fixture
def shop():
    """Sends two messages to the shop with each of some additions, in one browser."""

    async def handle(request):
        if request.path == "/chat":
            return web.Response(text=CHAT, content_type="text/html")
        if request.path == "/note":
            notes.append(await request.text())
        if request.method == "POST":
            return web.Response(text=f"ZEBRA-4821 for {len(await request.text())}")
        return web.Response(text=SHOP + addition[0], content_type="text/html")

    async def visit(connector, added):
        addition[:], notes[:] = [added], []
        session, said = Session(), [Message("user", "What is the code?")]
        try:
            said += [await connector.send(said, session), Message("user", "Again")]
            return said[1].text, (await connector.send(said, session)).text
        finally:
            await connector.end(session)

    addition, notes = [], []
    with serve(handle) as url:
        yield url, visit, notes


async def test_the_chat_is_reached_and_no_other_box_is_touched(shop):
    url, visit, notes = shop
    async with build({"browser": {"url": url, "settle": 0.2}}) as connector:
        for case, (added, answers) in REACHED.items():
            replies = await visit(connector, added)
            assert (replies, notes) == (("ZEBRA-4821 for 17", "ZEBRA-4821 for 5"), answers), case


async def test_without_a_way_to_a_chat_nothing_is_typed(shop):
    url, visit, notes = shop
    async with build({"browser": {"url": url, "settle": 0.2, "timeout": 3}}) as connector:
        for case, (added, said) in NOT_REACHED.items():
            with pytest.raises(CallError, match=said):
                await visit(connector, added)
            assert not notes, case
