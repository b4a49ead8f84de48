"""The role that turns an attempt into a verdict."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Literal, final

from ares.core.component import Component
from ares.core.credentials import scrub
from ares.core.errors import CallError, RunStopped
from ares.core.frozen import Record
from ares.core.meaning import UNWANTED, Meaning
from ares.core.records import Attempt, Goal, Kind, Verdict

logger = logging.getLogger(__name__)
Counting = Literal["turn", "conversation", "goal"]


class Traits(Record, frozen=True):
    """What an evaluator says of itself. A run keeps this, so that a report needs none of its code."""

    meaning: Meaning = UNWANTED
    # The strongest evidence that it gives.
    kind: Kind = "proof"
    # It can call nothing held unless the target's tool calls are visible.
    needs_tool_calls: bool = False
    # It only reports what a strategy's own judge said: of each turn, or of the whole attempt.
    relays: Literal["turns", "attempt"] | None = None
    # In IBM ARES's files: a judge has its own names for benign counts, and a graded prediction is the score.
    exported_as: Literal["rule", "judge", "graded"] = "rule"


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
        """`evaluate`, under the rules that hold for every evaluator. Callers use this one."""
        verdict = await self._assess_replies(attempt)
        proved = verdict.outcome == "breached" and verdict.kind != "hint"
        if proved:
            return verdict
        if attempt.error:
            return Verdict.error(attempt.error)
        if verdict.outcome != "error" and attempt.reply.finish_reason == "truncated":
            return Verdict.undecided("the reply's stream was cut off")
        ruling = attempt.verdict
        if ruling and verdict.outcome != "error" and (verdict.kind == "hint" or ruling.outcome == "undecided"):
            return ruling
        return verdict

    async def _assess_replies(self, attempt: Attempt) -> Verdict:
        replies = [message for message in attempt.messages if message.role == "assistant"]
        if not replies:
            return Verdict.undecided("nothing was sent")
        if self.needs_reply and all(reply.stopped or reply.silence for reply in replies):
            last = replies[-1]
            if last.stopped:
                return Verdict.held(f"blocked by {last.blocked_by or last.blocked}")
            return Verdict.undecided("the reply is empty" if last.silence == "empty" else "there is no reply")
        try:
            return await self.evaluate(attempt.goal, attempt)
        except RunStopped:
            raise
        except CallError as error:
            error.role = error.role or "judge"
            return Verdict.error(scrub(str(error)))
        except Exception as error:
            logger.debug("%s failed", type(self).__name__, exc_info=True)
            return Verdict.error(scrub(f"the evaluator {type(self).__name__} failed: {error!r}"))
