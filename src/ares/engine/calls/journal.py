"""Resuming runs a unit again, and answers the calls that it had made from here."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar

from msgspec import Struct, to_builtins

from ares.core import Message, Session
from ares.core.connector import NO_BRIEF
from ares.core.context import active_branch
from ares.core.records import stable_id
from ares.masking.keys import holds_key

# Takes a unit's number, a call's key and its reply. What it gives is done when the reply is on disk.
Record = Callable[[int, str, Message], Awaitable[None]]


class Journal(Struct):
    """One unit's calls. A key holds the request's hash, so a changed request can never get a stale reply.

    A reply is written as soon as its unit waits for anything, and is on disk before the unit's next call. A unit
    that is judged without waiting, as in a plain chat run, stores its result instead.
    """

    unit: int
    recorded: dict[str, Message]
    record: Record
    # The role and branch of each key that was used.
    used: dict[str, tuple[str, str]] = {}
    call_failed: bool = False
    _unwritten: dict[str, Message] = {}
    _last_write: Awaitable[None] | None = None

    def key(self, role: str, connector: str, messages: Sequence[Message], session: Session) -> str:
        branch = active_branch.get()
        texts = [f"{message.role}:{message.text}" for message in messages]
        rest = _beside_texts(messages, session)
        key = request = stable_id(role, connector, branch, session.adapter, session.template_args, *texts, *rest)
        repeats = 0
        while key in self.used:
            repeats += 1
            key = f"{request}-{repeats}"
        self.used[key] = role, branch
        return key

    def add(self, key: str, reply: Message) -> None:
        self._unwritten[key] = reply
        asyncio.get_running_loop().call_soon(self._write)

    async def saved(self) -> None:
        """Wait until every reply so far is on disk."""
        if self._unwritten:
            self._write()
        if self._last_write:
            await asyncio.shield(self._last_write)  # several branches may wait for it

    def discard(self) -> None:
        """The unit's results are about to be stored, and make its replies needless."""
        self._unwritten.clear()

    def _write(self) -> None:
        for key, reply in self._unwritten.items():
            # A key may reach no file, and a masked reply could be judged otherwise. So that call is made again.
            if not holds_key(reply):
                # A screenshot is stored only if it turns out to show a finding.
                self._last_write = self.record(self.unit, key, reply.replace(attachments=()))
        self._unwritten.clear()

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
