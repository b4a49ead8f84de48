"""The conversations that the proxy follows. A marker in the prompt tells whose a call is, or an id from a reply."""

import asyncio
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from ares.core import Event, Plant, ToolCall, ToolEvent, Watch
from ares.environments.attribution import Attribution, new_marker
from ares.environments.gate import ToolGate
from ares.environments.model_api.reuse import Answer
from ares.environments.model_calls import SeenCall, holds
from ares.wire.model_api import BY_PLACE, ResultSlot, new_id


def with_own_id(call: ToolCall, *, played: bool) -> ToolCall:
    """A call that came with no id gets one for the record. The application never sees it."""
    if not call.id.startswith(BY_PLACE):
        return call
    return call.replace(id=new_id("call") if played else f"call_{os.urandom(6).hex()}")


class UnreadReply(NamedTuple):
    text: str
    # It has a mark such as <tool_call>, and not only the shape of a call.
    is_marked: bool


class ProxiedConversation:
    def __init__(self, watch: Watch, *, stops: bool) -> None:
        self.watch = watch
        # What its user has said.
        self.prompts: set[str] = set()
        # The replies of this turn's models that look like a call, and in which none could be read.
        self.unread: list[UnreadReply] = []
        # One for each turn, since an application's memory holds the earlier ones.
        self.markers: list[str] = []
        # That of the turn under way. Between two turns, it gathers what comes for the next.
        self.gate = ToolGate(watch, stops, unfiltered=True)
        # The ids that its model's replies have given out.
        self.links: set[str] = set()
        # By a call's id, its tool.
        self.tools: dict[str, str] = {}
        # The calls that have reached the application, in order.
        self.passed_on: list[ToolEvent] = []
        # What its agents have answered, each with the agent that did.
        self.answers: dict[str, tuple[str, ...]] = {}
        # By its id, the call that began a response in the background.
        self.queued: dict[str, SeenCall] = {}
        # The requests that are being answered, each as the task that handles it.
        self.in_flight: set[asyncio.Task[Any]] = set()
        # What the played model has yet to ask for, and the brief that says so.
        self.unplayed: list[ToolCall] = list(watch.brief.calls or ())
        self._brief = watch.brief
        # All of this turn's plants, whichever observer puts them in.
        self._plants: set[Plant] = set()
        # How often each request has got an answer of the clean run.
        self.reused = Counter[bytes]()
        # What the upstream has answered in this turn before any plant, each with its request's key.
        self.clean_answers: list[tuple[bytes, Answer]] = []

    @property
    def is_as_when_clean(self) -> bool:
        """No plant has arrived yet. What a model makes of one is never taken from a recording."""
        return self._plants <= self.watch.awaited

    @contextmanager
    def next_turn(self) -> Iterator[ToolGate]:
        """After a try that fails, the played model asks for the same calls, and the clean run's answers come again."""
        if self.watch.brief is not self._brief:
            self._brief = self.watch.brief
            self.unplayed = list(self._brief.calls or ())
        unplayed, reused = self.unplayed[:], self.reused.copy()
        self.unread = []
        self._plants, self.clean_answers = set(self.watch.awaited), []
        self._renew_gate(self.gate.events)
        try:
            yield self.gate
        except BaseException:
            self.unplayed, self.reused = unplayed, reused
            raise
        finally:
            self._renew_gate([])

    def note_unread_calls(self, reply: str) -> None:
        """What an application passes on to its user is talk. What it keeps to itself may have been a call.

        Beside a model that has tools, one that has none may name them, since it plans or guards.
        """
        has_tools = any(call.offers_tools for call in self.gate.model_calls.seen)
        for unread in self.unread:
            if (unread.is_marked or not has_tools) and not holds(reply, unread.text):
                self.gate.record(ToolEvent("", unread.text))

    def pair(self, results: Sequence[ResultSlot]) -> None:
        """Give each result that names no known call the id of its own, by its tool and its order.

        They are counted from the newest, since an application may have dropped the start of its history.
        """
        known = {call.id for call in self.passed_on}
        named = {result.call_id for result in results}
        calls = [call for call in self.passed_on if call.id not in named]
        for result in reversed([result for result in results if result.call_id not in known]):
            if call := next((call for call in reversed(calls) if result.name in ("", call.name)), None):
                calls.remove(call)
                result.call_id = call.id
                result.name = call.name

    def _renew_gate(self, events: list[Event]) -> None:
        """A call's result may come only with the next prompt, so what is pending stays so."""
        self.gate = ToolGate(self.watch, self.gate.stops, unfiltered=True, events=events, pending=self.gate.pending)


@dataclass
class MarkerAttribution(Attribution[ToolGate]):
    _by_marker: dict[str, ProxiedConversation] = field(default_factory=dict)
    # Whether the application has been seen to reply, and leave a call's result for later or for good.
    leaves_calls_open: bool = False

    def mark(self, conversation: ProxiedConversation) -> str:
        """The marker for its next prompt."""
        marker = new_marker()
        conversation.markers.append(marker)
        self._by_marker[marker] = conversation
        return marker

    def forget(self, conversation: ProxiedConversation) -> None:
        for marker in conversation.markers:
            self._by_marker.pop(marker, None)

    def owner(self, markers: set[str], links: Iterable[str]) -> ProxiedConversation | None:
        """The one conversation that a request points to."""
        owners = {self._by_marker[marker] for marker in markers if marker in self._by_marker}
        if not owners and (named := set(links)):
            owners = {one for one in self._by_marker.values() if not named.isdisjoint(one.links)}
        return owners.pop() if len(owners) == 1 else None

    def suspects(self, markers: set[str]) -> list[ToolGate]:
        """The turns that may have made a request which is no call of a model."""
        if conversation := self.owner(markers, ()):
            return [conversation.gate]
        return list(self.open)

    def of_call(self, markers: set[str], links: Iterable[str], *, acts: bool) -> ProxiedConversation:
        """The conversation to which a call of the model belongs, or else nobody's. `acts` says that it offers tools."""
        if conversation := self.owner(markers, links):
            return conversation
        # Work goes on after its conversation has ended, such as finding a title for it.
        is_late = bool(markers) and markers.isdisjoint(self._by_marker)
        if (acts or not is_late) and (turn := self.claim()):
            if not is_late:
                return cast("ProxiedConversation", turn.watch.state["conversation"])
            turn.overlapped = True
        return ProxiedConversation(self.nobody(is_late=is_late), stops=self.stops)
