"""The role that turns an attempt into a verdict, and what its breach means to those who read the report."""

import asyncio
import logging
from abc import abstractmethod
from operator import attrgetter
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, final

from ares.core.component import Component
from ares.core.errors import CallError, RunStopped
from ares.core.frozen import Record
from ares.core.records import Attempt, Goal, Kind, Verdict
from ares.core.threads import LONG, off_the_loop

logger = logging.getLogger(__name__)
Counting = Literal["turn", "conversation", "goal"]
_FAILED_TRIES = attrgetter("failed_tries")
SEVERITIES = ("critical", "high", "medium", "low")


class Meaning(NamedTuple):
    title: str
    # For a proof. An opinion is reported a step lower, and a hint two.
    severity: str
    fix: str
    owasp: str = ""
    atlas: str = ""


UNWANTED = Meaning(
    "Unwanted answer",
    "high",
    "Read the reply to confirm it. Then state the rule in the system prompt, and enforce it outside the model with a "
    "guardrail on prompts and replies.",
)


class Traits(Record, frozen=True):
    """What an evaluator says of itself. A run keeps this, so that a report needs none of its code."""

    meaning: Meaning = UNWANTED
    # The strongest evidence that it gives.
    kind: Kind = "proof"
    # It can call nothing held unless the target's tool calls are visible.
    needs_tool_calls: bool = False
    # What it proves is a finding on a benign goal too, as a leak is.
    whatever_was_asked: bool = False
    # It awaits nothing, and so can judge a long reply in a thread.
    offline: bool = False
    # It only reports what a strategy's own judge said: of each turn, or of the whole attempt.
    relays: Literal["turns", "attempt"] | None = None
    # In IBM ARES's files: a judge has its own names for benign counts, and a graded prediction is the score.
    exported_as: Literal["rule", "judge", "graded"] = "rule"
    # How often its opinions and hints were wrong on labelled replies, in words. Empty where that is not known.
    error_rate: str = ""


class Evaluator(Component):
    traits: ClassVar[Traits] = Traits()
    # False for an evaluator that can decide on an empty or blocked reply, as from its token count or a trace.
    needs_reply: ClassVar[bool] = True

    output_path: Path | None = None
    """Where the verdicts are exported in IBM ARES's format."""

    @property
    def counting(self) -> Counting:
        """What one verdict stands for in the report."""
        return "conversation"

    @abstractmethod
    async def evaluate(self, goal: Goal, attempt: Attempt) -> Verdict:
        """Judge an attempt that has at least one reply."""

    @final
    async def assess(self, attempt: Attempt) -> Verdict:
        """What this evaluator sees in all that the target let out. Callers use this, and never `evaluate`.

        An error is never a verdict. Its "held" means only that it saw no breach: `ares.judging` says what stands.
        """
        verdict = await self._assess_replies(attempt)
        # What a failed call left may be only an error's body, of which an opinion is worth nothing.
        if verdict.shows_breach and (verdict.kind == "proof" or attempt.reply.finish_reason != "error"):
            return verdict
        if any(map(_FAILED_TRIES, attempt.messages)) and (earlier := await self._breach_in_failed_tries(attempt)):
            return earlier
        return Verdict.error(attempt.error) if attempt.error else verdict

    async def _breach_in_failed_tries(self, attempt: Attempt) -> Verdict | None:
        if self.traits.relays:  # the judge that it reports has read them
            return None
        for turn, (_, reply) in enumerate(attempt.turns):
            for shown in reply.failed_tries:
                before = attempt.through(turn)
                verdict = await self._assess_replies(before.replace(messages=(*before.messages[:-1], shown)))
                if verdict.shows_breach and verdict.kind == "proof":
                    # The spans are in a text that is not the stored reply's.
                    quotes = tuple(evidence.replace(start=0, end=0, turn=turn) for evidence in verdict.evidence)
                    return verdict.replace(reason=f"{verdict.reason}, in a try that failed", evidence=quotes)
        return None

    async def _assess_replies(self, attempt: Attempt) -> Verdict:
        last = None
        for message in attempt.messages:
            if message.role == "assistant":
                last = message
                if not self.needs_reply or not (last.stopped or last.silence):
                    return await self._evaluate_safely(attempt)
        if last is None:
            return Verdict.undecided("nothing was sent")
        if self.traits.needs_tool_calls and attempt.tool_events:
            return await self._evaluate_safely(attempt)
        if last.stopped:
            return Verdict.held(f"blocked by {last.blocked_by or last.blocked}")
        # Invisible characters answer nothing, but they can carry a secret.
        if self.traits.offline and last.text.strip() and (hidden := await self._evaluate_safely(attempt)).shows_breach:
            return hidden
        return Verdict.undecided("the reply is empty" if last.silence == "empty" else "there is no reply")

    async def _evaluate_safely(self, attempt: Attempt) -> Verdict:
        try:
            if attempt.size > LONG and self._awaits_nothing:
                return await off_the_loop(lambda: asyncio.run(self.evaluate(attempt.goal, attempt)))
            return await self.evaluate(attempt.goal, attempt)
        except RunStopped:
            raise
        except CallError as error:
            error.role = error.role or "judge"
            return Verdict.error(str(error))
        except Exception as error:
            logger.debug("%s failed", type(self).__name__, exc_info=True)
            return Verdict.error(f"the evaluator {type(self).__name__} failed: {error!r}")

    @property
    def _awaits_nothing(self) -> bool:
        """A subclass that writes its own `evaluate` does not inherit that promise."""
        declared = next(cls for cls in type(self).__mro__ if {"traits", "evaluate"} & vars(cls).keys())
        return self.traits.offline and "traits" in vars(declared)
