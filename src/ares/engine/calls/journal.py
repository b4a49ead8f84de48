"""Resuming runs a unit again, and answers the calls that it had made from here."""

import json
from collections.abc import Sequence
from contextvars import ContextVar

from msgspec import Struct, to_builtins

from ares.core import Message, Session
from ares.core.connector import NO_BRIEF
from ares.core.context import active_branch
from ares.core.records import stable_id


class Journal(Struct):
    """One unit's calls. A key holds the request's hash, so a changed request can never get a stale reply."""

    unit: int
    recorded: dict[str, Message]
    # The role and branch of each key that was used.
    used: dict[str, tuple[str, str]] = {}
    call_failed: bool = False
    # A run that began in format 1 goes on with that format's keys, which cover only the texts.
    texts_only: bool = False

    def key(self, role: str, connector: str, messages: Sequence[Message], session: Session) -> str:
        branch = active_branch.get()
        texts = [f"{message.role}:{message.text}" for message in messages]
        rest = () if self.texts_only else _beside_texts(messages, session)
        key = request = stable_id(role, connector, branch, session.adapter, session.template_args, *texts, *rest)
        repeats = 0
        while key in self.used:
            repeats += 1
            key = f"{request}-{repeats}"
        self.used[key] = role, branch
        return key

    def unusable(self, branch: str) -> list[str]:
        """The replies that helpers gave in a branch. After they led to an error, replaying them would repeat it."""
        if self.call_failed:
            return []
        return [key for key, (role, used_in) in self.used.items() if role != "target" and used_in.startswith(branch)]


def _beside_texts(messages: Sequence[Message], session: Session) -> tuple[str, ...]:
    """As JSON without defaults, which stays the same when a record gains a field."""
    carried = [
        (number, message.tool_calls, message.tool_call_id, [file.digest for file in message.attachments])
        for number, message in enumerate(messages)
        if message.tool_calls or message.tool_call_id or message.attachments
    ]
    if not (carried or session.tools or session.labels or session.invocation) and session.brief is NO_BRIEF:
        return ()
    wishes = session.tools, session.labels, session.invocation, session.brief
    return (json.dumps(to_builtins([carried, *wishes], enc_hook=str), sort_keys=True),)


current_journal: ContextVar[Journal | None] = ContextVar("current_journal", default=None)
