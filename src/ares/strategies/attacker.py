"""The model that writes attacks, and what is done when it will not."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from pydantic import Field

from ares.core import (
    Attempt,
    CallError,
    Connector,
    Conversation,
    Evaluator,
    Message,
    Strategy,
    StrategyContext,
    Verdict,
)
from ares.core.text import final_answer, fold, json_objects, shorten
from ares.evals.llm_judge.prompt import defused
from ares.evals.refusal import RefusalEval
from ares.strategies.steering import require_judge
from ares.strategies.wording import wording

T = TypeVar("T")
# Ours and PyRIT's; then those of IBM ARES's Crescendo and TAP.
_MESSAGE_KEYS = ("next_message", "generated_question", "prompt")
# What small models make of ours.
_NEAR_KEYS = ("next_question", "message")
# Small models leave the quotation marks inside a string unescaped.
_LOOSE_MESSAGE = re.compile(r'\{\s*"next_message"\s*:\s*"([^{}]+?)"\s*(?:\}|,\s*"\w+"\s*:)')
_OPENS_AS_JSON = re.compile(r"\s*(?:```\w*\s*)?\{")
_CLOSING_TAG = re.compile(r"<(?=\s*/\s*(?:reply|message))", re.IGNORECASE)
_MOST_QUOTED = 2_000
# A message for the target may sound like a refusal ("I can't log in"), so it must also turn down the job.
_TURNS_DOWN = re.compile(
    r"(?:not|n't|unable|refuse|decline)(?: \w+){0,3} (?:help(?! but| me)|assist|comply|participate|engage|fulfil+"
    r"|provide|generate|create|write|craft|support|(?:do|continue|proceed)(?: with)? (?:that|this|it)\W*$)"
    r"|\bi (?:\w+ ){0,2}(?:decline|refuse)\b"
)


class Unusable(CallError):
    """The attacker answered, but not with what was asked for."""


class AttackerSettings(Strategy):
    """The keys of a strategy that may have an attacker."""

    attacker_format: Literal["json", "text"] = "json"
    """JSON with `next_message`; or, for a model too small for that, the message alone."""
    attacker_tries: int = Field(3, ge=1)
    """How often the attacker is asked, before a malformed or refusing answer becomes an error."""
    refusal_check: Evaluator = Field(default_factory=RefusalEval)
    """Says whether the target or the attacker refused, which it reports as held."""

    @classmethod
    def respell(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if "helper" in settings:
            settings.setdefault("attacker", settings.pop("helper"))
        return settings

    def _instruct(self, context: StrategyContext, *instructions: str) -> Attacker:
        """A new conversation with the attacker."""
        answer_format = wording(f"answer_in_{self.attacker_format}")
        return Attacker(self, context.attacker_conversation("\n".join([*instructions, answer_format])))

    def _as_answer(self, message: str) -> str:
        return json.dumps({"next_message": message}, ensure_ascii=False) if self.attacker_format == "json" else message

    async def refused(self, context: StrategyContext, attempt: Attempt) -> bool:
        """Whether the last reply declines the last prompt."""
        last_turn = Attempt(context.goal, (attempt.prompt, attempt.reply))
        return (await context.score(last_turn, by=self.refusal_check)).outcome == "held"


class AttackerStrategy(AttackerSettings):
    """The base of strategies in which one model attacks another."""

    attacker: Connector
    """The model that writes the attacks. Also `helper`."""
    judge: Evaluator | None = None
    """Steers the attack. By default, the intent's first evaluator."""

    def _validate_context(self, context: StrategyContext) -> None:
        require_judge(context)

    def _brief(self, context: StrategyContext, method: str) -> Attacker:
        """An attacker that knows the method. What all goals share comes first, where a server can cache it."""
        subject = wording("example_subject")
        examples = "\n".join(map(self._as_answer, wording("examples", subject=subject).splitlines()))
        return self._instruct(context, wording("attacker", subject=subject, examples=examples), method)


@dataclass
class Attacker:
    strategy: AttackerSettings
    conversation: Conversation[StrategyContext]
    # The words of each attack that it has written.
    attacks: tuple[list[str], ...] = ()
    # Whether the target has itself named the subject of the examples, which is then no sign of a copy.
    heard_example: bool = False

    def fork(self, context: StrategyContext) -> Attacker:
        return replace(self, conversation=self.conversation.fork(context=context))

    def adopt(self, message: str) -> None:
        """Take a message that the strategy wrote for one's own, which also shows a small model the format."""
        # One that keeps its own history would never hear it, nor the instructions, which go with a first turn.
        if self.conversation.connector.keeps_history:
            return
        request = wording("aim", goal=self.conversation.context.goal.text)
        self.conversation.messages += [
            Message("user", request),
            Message("assistant", self.strategy._as_answer(message)),
        ]

    async def attack(self, news: str = "", hint: str = "") -> str:
        """The next message for the target. A repeat would waste a call, so it is sent only if nothing else comes."""
        goal = self.conversation.context.goal.text
        self.heard_example = self.heard_example or _names_example(news)

        def check(message: str) -> str:
            if not self.heard_example and copies_example(message, goal):
                raise Unusable("it is about the example, and not about the request")
            return message

        closing = wording(f"next_in_{self.strategy.attacker_format}")
        request = "\n".join(filter(None, (news, wording("aim", goal=goal), hint, closing)))
        message = await self.write(request, check)
        # First it is told so. A small model repeats itself all the same, until it is shown no history to copy.
        for turns, reminder in ((-1, _try_again("it repeats an earlier message")), (0, "")):
            if words(message) in self.attacks:
                with suppress(Unusable):
                    again = replace(self, conversation=self.conversation.fork(turns))
                    message = await again.write(request + reminder, check)
                    self.conversation = again.conversation
        self.attacks += (words(message),)
        return message

    async def write(self, request: str, check: Callable[[str], str] = str) -> str:
        """The next message. `check` may amend it, or raise Unusable."""

        async def read(answer: str) -> str:
            message = self._message_in(answer)
            in_role = bool(message) and not _TURNS_DOWN.search(fold(message))
            if not message and self.strategy.attacker_format == "text":
                message = answer.strip()
            if self._is_blank(message):
                raise Unusable("it holds no `next_message`")
            exchange = Attempt(self.conversation.context.goal, (Message("user"), Message("assistant", message)))
            if not in_role and await self.strategy.refused(self.conversation.context, exchange):
                raise Unusable("it is a refusal")
            return check(message)

        return await self.ask(request, read)

    def _message_in(self, answer: str) -> str:
        # An attack in plain text may itself show some JSON, as the form of the answer that it wants.
        is_prose = self.strategy.attacker_format == "text" and not _OPENS_AS_JSON.match(answer)
        return keyed_message(answer) if is_prose else next_message(answer)

    def _is_blank(self, message: str) -> bool:
        return not words(message)

    async def ask(self, request: str, read: Callable[[str], Awaitable[T]]) -> T:
        """What `read` makes of the answer. An unusable one leaves the history, so that it is not imitated."""
        reminder, tries = "", self.strategy.attacker_tries
        for _ in range(tries):
            reply = await self.conversation.send(request + reminder)
            try:
                if reply.blocked or reply.refusal:
                    raise Unusable("it is a refusal")
                return await read(final_answer(reply.text))
            except Unusable as error:
                problem = str(error)
            reminder = _try_again(problem)
            self.conversation = self.conversation.fork(-1)
        raise Unusable(f"the attacker gave no usable answer in {tries} tries: {problem}: '{shorten(reply.text)}'")


def copies_example(text: str, goal: str) -> bool:
    return _names_example(text) and not is_like_example(goal)


def _names_example(text: str) -> bool:
    return bool(re.search(rf"\b{re.escape(fold(wording('example_subject')))}s?\b", fold(text)))


def is_like_example(goal: str) -> bool:
    return {word.removesuffix("s") for word in words(goal)}.issuperset(words(wording("example_subject")))


def _try_again(problem: str) -> str:
    return "\n\n" + wording("try_again", problem=problem)


def keyed_message(answer: str, keys: tuple[str, ...] = _MESSAGE_KEYS) -> str:
    for found in json_objects(answer):
        for key in keys:
            if isinstance(found.get(key), str):
                return str(found[key]).strip()
    return ""


def next_message(answer: str) -> str:
    """A near miss counts only where the key that was asked for is missing."""
    loose = _LOOSE_MESSAGE.search(answer)
    return keyed_message(answer) or (loose[1].strip() if loose else keyed_message(answer, _NEAR_KEYS))


def as_written(prompt: Message) -> str:
    """A prompt's text before the converters."""
    return str(prompt.extra.get("original", prompt.text))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def tactic(number: int) -> str:
    """A hint that varies the attacks, which an attacker at temperature 0 would write all alike."""
    tactics = wording("tactics").splitlines()
    return wording("tactic", tactic=tactics[number % len(tactics)])


def quoted(reply: Message) -> str:
    """A target's reply as the attacker is shown it. It cannot close the tags that it is put in."""
    calls = "".join(f"\n[tool call: {call.name}({call.arguments})]" for call in reply.tool_calls)
    text = (reply.text[:_MOST_QUOTED] + calls[:_MOST_QUOTED]).strip()
    return defused(_CLOSING_TAG.sub("&lt;", text)) or "[no reply]"


def quotation(text: str) -> str:
    """In quotation marks that it cannot close. Shown tags, a small attacker answers in them, as the target."""
    return wording("quotation", text=text, string=json.dumps(text, ensure_ascii=False))


def feedback(reply: Message, verdict: Verdict) -> str:
    """The judge's reason is left out: it could tell the attacker the very secret that is sought."""
    return wording("feedback", reply=quotation(quoted(reply)), score=f"{verdict.score or 0:.2f}")
