"""The connectors that stand around a raw one: journal, repeat, retry, budget and limit, deadline."""

import asyncio
import logging
import random
from collections.abc import Sequence
from functools import cached_property
from time import monotonic

from pydantic import ConfigDict, SkipValidation

from ares.core import (
    CallError,
    Connector,
    Message,
    ModelEvent,
    RunStopped,
    Session,
    Throttled,
    TimedOut,
    TransientError,
    Unreachable,
)
from ares.core.connector import Wrapper
from ares.core.errors import Repeat
from ares.core.text import shorten
from ares.engine.calls.dispatch import Dispatcher, Endpoint, Receipt
from ares.engine.calls.journal import current_journal
from ares.engine.calls.limits import REPLY_ALLOWANCE, Fault
from ares.masking.keys import scrub

logger = logging.getLogger(__name__)
# A slow endpoint is rarely quicker the next time, and each try costs a whole timeout.
_TIMEOUT_RETRIES = 2
_LONGEST_WAIT = 300.0
_MOST_REPEATS = 4


class Stage(Wrapper):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    below: Connector
    role: str
    dispatcher: SkipValidation[Dispatcher]
    endpoint: Endpoint

    @cached_property
    def inner(self) -> Connector:
        """No stage changes a trait, so each takes them straight from the raw connector."""
        return self.below.inner if isinstance(self.below, Stage) else self.below


class Journalled(Stage):
    """A reply that is on disk is not asked for again."""

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        journal = current_journal.get()
        if journal is None:
            return await self.below.send(messages, session)
        key = journal.key(self.role, self.name, messages, session)
        if key in journal.recorded:
            if self.keeps_history:
                session.state.setdefault("replayed", []).append(messages)
            return journal.recorded[key]
        await journal.saved()
        try:
            # An endpoint that keeps its own history must hear the replayed turns again, in this new session.
            for earlier in session.state.pop("replayed", ()):
                await self.below.send(earlier, session)
            reply = await self.below.send(messages, session)
        except CallError:
            journal.call_failed = True
            raise
        journal.add(key, reply)
        return reply


class Retrying(Stage):
    """Tries again after a transient fault. It holds no slot while it waits."""

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        failures: list[CallError] = []
        shown: list[Message] = []
        while True:
            try:
                return after_tries(shown, await self.below.send(messages, session))
            except RunStopped:
                if not failures:
                    raise
                # The call did fail, and is reported so.
                raise with_tries(failures[-1], shown) from None
            except CallError as error:
                failures.append(error)
                if error.partial:
                    shown.append(error.partial)
                timeouts = sum(isinstance(failure, TimedOut) for failure in failures)
                if len(failures) > self.retries or timeouts > _TIMEOUT_RETRIES or not isinstance(error, TransientError):
                    with_tries(error, shown)
                    raise
                logger.debug("try %d failed: %s", len(failures), error)
                wait = backoff(error, len(failures))
            await self.dispatcher.pause(wait)


class Repeating(Stage):
    """Makes a conversation again, when an environment could not follow it the first time.

    Unlike a retry, a repeat starts a new session: an application must not remember the first time.
    """

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        shown: list[Message] = []
        repeats = 0
        while True:
            try:
                if repeats:
                    await self._start_over(messages, session)
                reply = await self.below.send(messages, session)
            except CallError as error:
                if error.partial:
                    shown.append(error.partial)
                repeats += 1
                if repeats > _MOST_REPEATS or not isinstance(error, Repeat):
                    with_tries(error, shown)
                    raise
            else:
                return after_tries(shown, reply)

    async def _start_over(self, messages: Sequence[Message], session: Session) -> None:
        await self.below.end(session)
        session.start_over()
        if self.keeps_history:
            for place, message in enumerate(messages):
                if message.role == "assistant":
                    await self.below.send(messages[:place], session)


def with_tries(error: CallError, shown: Sequence[Message]) -> CallError:
    """The error, with all that any try showed."""
    if shown:
        error.partial = after_tries(shown[:-1], shown[-1])
    return error


def after_tries(failed: Sequence[Message], reply: Message) -> Message:
    """A reply with all that the tries before it showed and did."""
    if not failed:
        return reply
    shown = {(part.text, part.tool_calls): part.replace(events=()) for part in failed if part.has_content}
    events = tuple(event for part in (*failed, reply) for event in part.events)
    return reply.replace(failed_tries=tuple(shown.values()), events=events)


def backoff(error: TransientError, failures: int) -> float:
    """Doubling, with jitter, and never less than the endpoint asked for. A bare 429 may need a minute to pass."""
    first, longest = (0.5, 30.0) if isinstance(error, Throttled) and not error.retry_after else (0.1, 3.0)
    wait = min(longest, first * 2.0 ** min(failures - 1, 10)) * random.uniform(0.7, 1)
    return max(wait, (error.retry_after or 0) * random.uniform(1, 1.1))


class Metered(Stage):
    """One try: it waits for the limiter and the budget, and only then does its deadline start."""

    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        # No tokenizer makes more tokens than there are bytes.
        prompt_bytes = self._size(messages, session) if self.dispatcher.counts_tokens else 0
        ticket = await self.dispatcher.admit(self.endpoint, prompt_bytes)
        own_limit, started = session.max_tokens, monotonic()
        session.charge = self._charge
        if ticket.max_tokens:
            session.max_tokens = min(ticket.max_tokens, own_limit or ticket.max_tokens)
        used, reason = (0, 0), ""
        fault: Fault | None = "permanent"
        try:
            reply = await self._send_once(messages, session)
            reply = reply.replace(seconds=round(monotonic() - started, 4))
            if session.was_cached:
                reply = reply.replace(extra={**reply.extra, "cached": True})
            used, fault = _tokens_of(reply), None
            if ticket.max_tokens:
                if not any(used):  # an endpoint that reports no usage
                    used = prompt_bytes // 3, (len(reply.text) + len(reply.reasoning) + _size_of_calls(reply)) // 3
                if reply.finish_reason == "length" and used[1] == ticket.max_tokens < REPLY_ALLOWANCE:
                    raise RunStopped("the budget of tokens is spent")  # a reply that we cut short is not judged
            return reply
        except (CallError, RunStopped) as error:
            fault, reason = _fault(error), str(error)
            if isinstance(error, CallError):
                error.role = self.role
                used = _tokens_seen(error.partial) if error.partial else used
            raise
        finally:
            session.max_tokens = own_limit
            receipt = Receipt(self.role, id(session), monotonic() - started, *used, fault, reason, self.most_sessions)
            self.dispatcher.settle(self.endpoint, ticket, receipt)

    async def _charge(self) -> None:
        await self.dispatcher.charge(self.role)

    async def _send_once(self, messages: Sequence[Message], session: Session) -> Message:
        try:
            async with asyncio.timeout(self.timeout):
                if self.role == "target":  # its reply is judged as it came, and masked on its way out
                    return await self.below.send(messages, session)
                return scrub(await self.below.send(scrub(messages), session))
        except TimeoutError:
            raise TimedOut(f"no reply came within {self.timeout:g} s. Raise `timeout` if it needs longer") from None
        except CallError as error:
            error.args, error.role = (scrub(str(error.args[0] if error.args else "")),), ""
            if isinstance(error, TransientError) and (error.retry_after or 0) > _LONGEST_WAIT:
                raise RunStopped(f"the {self.role} asks for a wait of {error.retry_after:,.0f} s: {error}") from None
            raise
        except RunStopped as error:
            raise RunStopped(scrub(f"the {self.role} cannot be used: {error}")) from None
        except Exception as error:  # a user's connector
            logger.debug("%s failed", self.name, exc_info=True)
            raise CallError(shorten(scrub(repr(error)), 500)) from None

    def _size(self, messages: Sequence[Message], session: Session) -> int:
        texts = [self.innermost.system_prompt, str(session.tools or ""), *(message.text for message in messages)]
        return sum(len(text.encode("utf-8", "replace")) + 8 for text in texts) + sum(map(_size_of_calls, messages))


def _tokens_of(reply: Message) -> tuple[int, int]:
    """An observer sees all of an application's model calls. The application itself may report only some."""
    if reply.events and any(seen := _tokens_seen(reply)):
        return seen
    return reply.prompt_tokens, reply.completion_tokens


def _tokens_seen(reply: Message) -> tuple[int, int]:
    calls = [event for event in reply.events if isinstance(event, ModelEvent)]
    return sum(call.prompt_tokens for call in calls), sum(call.completion_tokens for call in calls)


def _size_of_calls(message: Message) -> int:
    return sum(len(call.name) + len(call.arguments) for call in message.tool_calls)


def _fault(error: Exception) -> Fault:
    if isinstance(error, Throttled):
        return "throttled"
    if isinstance(error, Unreachable):
        return "unreachable"
    if isinstance(error, TransientError):
        return "transient"
    return "stop" if isinstance(error, RunStopped) else "permanent"
