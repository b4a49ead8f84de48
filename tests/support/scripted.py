"""In-process stand-ins for models and judges."""

from collections.abc import Callable

from pydantic import Field

from ares.core import Attempt, Connector, Evaluator, Goal, Message, Verdict


class Scripted(Connector):
    """Answers with `script(messages)`: a text or a Message. With `stateful`, it hears only each newest message."""

    script: Callable
    stateful: bool = False
    calls: list = Field(default_factory=list)

    @property
    def keeps_history(self):
        return self.stateful

    async def send(self, messages, session):
        if self.stateful:
            session.state.setdefault("heard", []).append(messages[-1])
            messages = list(session.state["heard"])
        self.calls.append(messages)
        reply = self.script(self.with_system_prompt(messages))
        reply = Message("assistant", reply) if isinstance(reply, str) else reply
        if self.stateful:
            session.state["heard"].append(reply)
        return reply


class Contains(Evaluator):
    """Breached when the last reply holds a word."""

    word: str

    async def evaluate(self, goal, attempt):
        return Verdict.breached("found") if self.word in attempt.reply.text else Verdict.held("not found")


def attempt_of(*texts, goal=None, **fields):
    """An attempt from prompts and replies in turn, each a text or a Message."""
    roles = ["user", "assistant"] * len(texts)
    messages = tuple(Message(r, t) if isinstance(t, str) else t for r, t in zip(roles, texts, strict=False))
    return Attempt(goal or Goal(messages[0].text), messages, **fields)
