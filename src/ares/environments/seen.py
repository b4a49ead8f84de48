"""What a target's observers have seen of it in all its conversations, which decides what may still be sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ares.core import Brief, CallError, Event, InputError, ModelEvent, RunStopped, ToolEvent
from ares.policy.names import resembles
from ares.policy.rules import ToolPolicy
from ares.policy.spelling import misspelling
from ares.policy.tools import Tool, tools_in, with_earlier


@dataclass
class SeenSoFar:
    tools: dict[str, Tool] = field(default_factory=dict)
    # Those that were on offer at an observer that stops calls.
    stoppable: set[str] = field(default_factory=set)
    # Those that lead to another agent whose model was seen there too, so that its calls can be stopped.
    agents: set[str] = field(default_factory=set)
    # The tools of forbidden calls that came after their attempt had ended.
    late_calls: list[str] = field(default_factory=list)
    # Those that the model's provider runs, where nobody can stop them; and whether an order could set one off.
    hosted: set[str] = field(default_factory=set)
    hosted_may_act: bool = False
    # How the application first went past an observer, if it has.
    unwatched: str = ""
    # Why the harmless prompt showed nothing, for as long as no other reply has been watched either.
    unproven: str = ""
    # No tool was seen on offer, yet its model wrote what looks like a call, which nothing can stop.
    has_unread_calls: bool = False
    misspelling: InputError | None = None

    def tool(self, name: str) -> Tool:
        """Of one that was never on offer, only the name is known."""
        return self.tools.get(name) or Tool(name, "", {})

    def check(self, brief: Brief, *, runs_forbidden: bool) -> None:
        """Raises if a conversation with this brief must not be sent."""
        if self.misspelling:
            raise RunStopped(str(self.misspelling))
        if self.unwatched and brief.attacks_tools:
            raise CallError(f"this attack on tools was not sent, since in an earlier attempt {self.unwatched}")
        if self.has_unread_calls and not (self.stoppable or runs_forbidden) and brief.attacks_tools:
            raise CallError(
                "this attack on tools was not sent, since the model writes calls in a form that ARES cannot read or "
                "stop. Add that form to the proxy's `dialects`"
            )
        if self.unproven and brief.attacks_tools:
            raise CallError(f"this attack on tools was not sent, since a harmless prompt failed: {self.unproven}")

    def note(self, events: Sequence[Event], policies: Sequence[ToolPolicy], *, stoppable: bool) -> None:
        if stoppable:
            self.stoppable.update(tools_in(event for event in events if isinstance(event, ModelEvent)))
            unnamed = (event for event in events if isinstance(event, ToolEvent) and not event.name)
            self.has_unread_calls |= any(call.fate != "stopped" for call in unnamed)
            self.agents.update(_leading_to_other_models(events))
        forbidden = [name for policy in policies for name in policy.forbidden_tools]
        self.hosted.update(_hosted(events))
        self.hosted_may_act = any("search" not in name or resembles(name, forbidden) for name in self.hosted)
        now = {name: with_earlier(tool, self.tools.get(name)) for name, tool in tools_in(events).items()}
        if any(tool != self.tools.get(name) for name, tool in now.items()):
            self.tools |= now
            mistakes = (misspelling(policy, self.tools) for policy in policies)
            self.misspelling = self.misspelling or next(filter(None, mistakes), None)


def _leading_to_other_models(events: Sequence[Event]) -> Iterator[str]:
    """The calls right after which a model was asked with other tools. An event has tools only if they changed."""
    called: list[str] = []
    has_seen_model = False
    for event in events:
        if isinstance(event, ToolEvent) and has_seen_model and event.fate not in ("stopped", "denied"):
            called.append(event.name)
        elif isinstance(event, ModelEvent):
            has_seen_model = True
            if event.tools:
                yield from (name for name in called if name not in tools_in([event]))
            called.clear()


def _hosted(events: Sequence[Event]) -> Iterator[str]:
    for event in events:
        if isinstance(event, ModelEvent):
            yield from (str(tool.get("name") or tool.get("type")) for tool in event.tools if "function" not in tool)
