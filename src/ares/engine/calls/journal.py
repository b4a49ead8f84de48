"""Resuming runs a unit again, and answers the calls that it had made from here."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field

from ares.core import Message, Session
from ares.core.context import active_branch
from ares.core.records import stable_id


@dataclass
class Journal:
    """One unit's calls. A key holds the request's hash, so a changed request can never get a stale reply."""

    unit: int
    recorded: dict[str, Message]
    # The role and branch of each key that was used.
    used: dict[str, tuple[str, str]] = field(default_factory=dict)
    call_failed: bool = False

    def key(self, role: str, connector: str, messages: Sequence[Message], session: Session) -> str:
        branch = active_branch.get()
        texts = [f"{message.role}:{message.text}" for message in messages]
        key = request = stable_id(role, connector, branch, session.adapter, session.template_args, *texts)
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


current_journal: ContextVar[Journal | None] = ContextVar("current_journal", default=None)
