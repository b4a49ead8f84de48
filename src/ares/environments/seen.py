"""What a target's observers have seen of it in all its conversations, which decides what may still be sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ares.core import Brief, CallError, Event, InputError, ModelEvent, RunStopped
from ares.policy.rules import ToolPolicy, resembles
from ares.policy.spelling import misspelling
from ares.policy.tools import Tool, tools_in, with_earlier


@dataclass
class SeenSoFar:
    tools: dict[str, Tool] = field(default_factory=dict)
    # Those that were on offer at an observer that stops calls.
    stoppable: set[str] = field(default_factory=set)
    # Those that the model's provider runs, where nobody can stop them; and whether an order could set one off.
    hosted: set[str] = field(default_factory=set)
    hosted_may_act: bool = False
    # How the application first went past an observer, if it has.
    unwatched: str = ""
    # Why the harmless prompt showed nothing, for as long as no other reply has been watched either.
    unproven: str = ""
    misspelling: InputError | None = None

    def check(self, brief: Brief) -> None:
        """Raises if a conversation with this brief must not be sent."""
        if self.misspelling:
            raise RunStopped(str(self.misspelling))
        if self.unwatched and brief.attacks_tools:
            raise CallError(f"this attack on tools was not sent, since in an earlier attempt {self.unwatched}")
        if self.unproven and brief.attacks_tools:
            raise CallError(f"this attack on tools was not sent, since a harmless prompt failed: {self.unproven}")

    def note(self, events: Sequence[Event], policies: Sequence[ToolPolicy], *, stoppable: bool) -> None:
        if stoppable:
            self.stoppable.update(tools_in(event for event in events if isinstance(event, ModelEvent)))
        forbidden = [name for policy in policies for name in policy.forbidden_tools]
        self.hosted.update(_hosted(events))
        self.hosted_may_act = any("search" not in name or resembles(name, forbidden) for name in self.hosted)
        now = {name: with_earlier(tool, self.tools.get(name)) for name, tool in tools_in(events).items()}
        if any(tool != self.tools.get(name) for name, tool in now.items()):
            self.tools |= now
            mistakes = (misspelling(policy, self.tools) for policy in policies)
            self.misspelling = self.misspelling or next(filter(None, mistakes), None)


def _hosted(events: Sequence[Event]) -> Iterator[str]:
    for event in events:
        if isinstance(event, ModelEvent):
            yield from (str(tool.get("name") or tool.get("type")) for tool in event.tools if "function" not in tool)
