"""The calls that an application made to its models in one turn, and whether each came to its end."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ares.core import AresError, CallError
from ares.injection.arrival import in_model_input, strings_in
from ares.wire.payloads import as_text

# An application may mask, cut or wrap a text. It still counts as passed on if this share of its word pairs is left.
_LEAST_SHARE = 1 / 3
# A shorter answer, such as a guard's "no", may stand in any reply by chance.
_TELLING_WORDS = 3
_WORD = re.compile(r"[^\W_]+")
_ABANDONED = "a call of its model did not come to its end, so the reply is not the model's answer."


@dataclass(eq=False)
class SeenCall:
    # Equal for a request and its retry.
    request: Hashable
    # Other than those that only carry its answer.
    offers_tools: bool
    holds_prompt: bool
    # It has come to its end, or its retry has.
    settled: bool = False
    # Why not, where that is known.
    fault: AresError | None = None
    # The model's words, if the observer saw them.
    answer: str | None = None
    # Its answer was a call of a tool or the provider's block, which no reply repeats.
    acted: bool = False
    ended_after_reply: bool = False


@dataclass
class ModelCalls:
    seen: list[SeenCall] = field(default_factory=list)
    replied: bool = False
    # A failure that any later answer makes up for, such as a refused WebSocket before a request over HTTP.
    setback: AresError | None = None

    def begin(self, request: Hashable, *, offers_tools: bool, holds_prompt: bool) -> SeenCall:
        call = SeenCall(request, offers_tools, holds_prompt)
        self.seen.append(call)
        return call

    def end(self, call: SeenCall, answer: str | None, *, acted: bool = False) -> None:
        call.answer = answer
        call.acted = acted
        call.ended_after_reply = self.replied
        self.setback = None
        for other in self.seen:
            if other.request == call.request:
                other.settled = True

    def fault(self, reply: str, *, blocked: bool) -> AresError | None:
        """Why the reply is not what its models made of the prompt. An application that blocks may drop a call."""
        for call in reversed(self.seen):
            if call.settled or (blocked and not call.fault):
                continue
            if call.offers_tools or not self.show_in(reply):
                return call.fault or CallError(_ABANDONED)
        if not blocked and self._came_too_late() and not self.show_in(reply):
            return CallError("it replied before its model had answered. Point ARES at an endpoint that waits.")
        return self.setback

    def show_in(self, reply: str) -> bool:
        """Whether the reply passes on a model's answer, or a part of one."""
        for call in self.seen:
            if not call.answer or call.ended_after_reply or not reply.strip():
                continue
            is_telling = len(_WORD.findall(call.answer)) >= _TELLING_WORDS
            if holds(call.answer, reply) or (is_telling and holds(reply, call.answer)):
                return True
        return False

    def _came_too_late(self) -> bool:
        late = [call for call in self.seen if call.ended_after_reply]
        return any(call.offers_tools for call in late) or 0 < len(late) == len(self.seen)


def holds(given: object, text: str) -> bool:
    """Whether a text stands in a value, whole or in good part."""
    if text.startswith(("{", "[")):  # its keys count too, so the value must not be taken apart
        given = [given, f" {as_text(given)}"]
    if not text.strip() or in_model_input(text, given):
        return True
    wanted = set(_word_pairs(text))
    found = {pair for string in strings_in(given) for pair in _word_pairs(string) if pair in wanted}
    return bool(found) and len(found) / len(wanted) >= _LEAST_SHARE


def _word_pairs(text: str) -> Iterator[tuple[str, str]]:
    return pairwise(_WORD.findall(text.casefold()))
