"""Events, attachments and traits."""

import sqlite3
from contextlib import closing

import pytest

import ares
from ares.connectors.guarded_connector import GuardedConnector
from ares.core import Attachment, Attempt, Brief, Connector, Goal, Message, Session, Strategy, StrategyResult, ToolCall
from ares.engine.calls.dispatch import RunDispatcher
from ares.engine.calls.journal import Journal
from ares.engine.calls.limits import Budget
from ares.engine.calls.wiring import Wiring
from ares.judging.final import JudgedRun
from tests.support.scripted import Contains, Scripted

PICTURE = Attachment("image/png", b"\x89PNG" + bytes(range(256)), "a.png")
ASKED = [Message("user", "Hello")]


def test_a_replys_calls_are_events_once():
    reply = Message("assistant", tool_calls=(ToolCall("pay", '"{\\"amount\\": 5}"'), ToolCall("log", "not JSON")))
    attempt = Attempt(Goal("g"), (*ASKED, Message("assistant", "No."), *ASKED, reply))
    assert [(e.name, e.arguments, e.turn) for e in attempt.replace(variant="b").events] == [
        ("pay", {"amount": 5}, 1),
        ("log", "not JSON", 1),
    ]
    assert attempt.through(0).events == ()


def test_the_journals_key_covers_all_of_a_request():
    def called(arguments):
        return [*ASKED, Message("assistant", tool_calls=(ToolCall("pay", arguments),)), *ASKED]

    requests = [
        (ASKED, Session()),
        (ASKED, Session(tools=[{"name": "a"}])),
        (ASKED, Session(tools=[{"name": "b"}])),
        (ASKED, Session(brief=Brief(user="odile"))),
        ([ASKED[0].replace(attachments=(PICTURE,))], Session()),
        ([ASKED[0].replace(attachments=(Attachment("image/png", b"other"),))], Session()),
        (called("1"), Session()),
        (called("2"), Session()),
    ]
    assert len({Journal(0, {}, record=None).key("target", "t", *request) for request in requests}) == len(requests)


class Unusual(Scripted):
    local = True
    keeps_history = takes_scene = property(lambda self: True)
    shows_tool_calls = property(lambda self: False)
    takes_attachments = property(lambda self: frozenset({"image"}))
    most_sessions = property(lambda self: 2)


@pytest.mark.parametrize(
    "trait", ["local", *(n for n, member in vars(Connector).items() if isinstance(member, property))]
)
def test_wrappers_have_the_traits_of_what_they_wrap(trait):
    raw = Unusual(script=str)
    wrapped = Wiring(RunDispatcher(Budget())).wrap(GuardedConnector(target=raw), "target")
    assert getattr(wrapped, trait) == getattr(raw, trait)


class WithPicture(Strategy):
    async def _perform_async(self, context):
        conversation = context.conversation()
        await conversation.send(Message("user", context.goal.text, attachments=(PICTURE,)))
        return StrategyResult((conversation.attempt(),))


def test_an_attachment_is_stored_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check = {"strategy": [WithPicture()], "evaluation": [Contains(word="x")]}
    target = Unusual(script=lambda messages: messages[-1].text)
    report = ares.evaluate({"target": target, "red-teaming": {"intent": "c", "prompts": ["a", "b"]}, "c": check})
    assert [result.attempt.prompt.attachments for result in JudgedRun(report.folder).results()] == [(PICTURE,)] * 2
    assert next(report.rows())["messages"][0]["attachments"][0]["digest"] == PICTURE.digest
    with closing(sqlite3.connect(report.folder / "run.sqlite")) as database:
        assert database.execute("SELECT data FROM attachments").fetchall() == [(PICTURE.data,)]
        assert not database.execute("SELECT 1 FROM results WHERE result LIKE '%\"data\"%'").fetchall()
