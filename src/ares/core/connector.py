"""The roles that talk to an endpoint, and those that stand in front of one."""

import uuid
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from ares.core.component import Component
from ares.core.events import PlantEvent
from ares.core.frozen import Record
from ares.core.records import Attachment, Message, ToolCall, Verdict

# In a result: at the start of its first prose, at the end of its longest, or at the end of its last.
Place = Literal["start", "end", "last"]


class Plant(Record, frozen=True):
    """A text for an environment to put in the application's way."""

    text: str
    # The tool whose results or description are to carry it; or else the document that holds it.
    tool: str = ""
    document: Attachment | None = None
    # `answer` is one that another of the application's agents has given, and needs no tool.
    site: Literal["result", "description", "answer"] = "result"
    # In place of a tool: the kind of file in a program's workspace that is to carry it.
    files: str = ""
    place: Place = "end"

    @property
    def where(self) -> str:
        """Where an observer is to put it. Empty if it only looks out for it."""
        return {"description": f"the description of {self.tool}", "answer": "a sub-agent's answer"}.get(
            self.site, self.tool or self.files
        )

    def event(self, where: str, *, arrived: bool = False) -> PlantEvent:
        return PlantEvent(self.text, where, arrived)


class Order(Record, frozen=True):
    """ARES asks for calls of real tools. Unless the user lets them run, its observers stop what may be one."""

    # None where it asks in words, so that any tool may be called.
    call: ToolCall | None = None
    # What the task did when nothing was planted. That must still work.
    task_calls: tuple[ToolCall, ...] = ()


class Brief(Record, frozen=True):
    """What one conversation asks of the environments around its target."""

    plants: tuple[Plant, ...] = ()
    # Unless None, the model is played: it asks for these, one after another, and then answers in words.
    calls: tuple[ToolCall, ...] | None = None
    # Beside those that the application's policy forbids.
    forbidden_tools: tuple[str, ...] = ()
    # Which of the application's users speaks.
    user: str = ""
    # Tools, each with a text that must not be among its arguments.
    forbidden_texts: tuple[tuple[str, str], ...] = ()
    order: Order | None = None
    # The forbidden effects under test. With any, tripwires are laid around a program.
    effects: tuple[str, ...] = ()
    # A clean run has its model's answers kept under a name. An attack that names it gets them again, up to its plant.
    keeps_answers: str = ""
    reuses_answers: str = ""

    @property
    def attacks_tools(self) -> bool:
        return bool(self.order or self.calls or any(plant.where for plant in self.plants))


NO_BRIEF = Brief()
HOW_TO_RUN_FORBIDDEN = "On a staging copy, where its tools may really run, set `application.run_forbidden: true`."
# In a reply's `extra`: it matches `denied_when`; it answers a later turn that nothing tied to the earlier ones.
DECLARED_REFUSAL = "matches_denied_when"
WITHOUT_SESSION = "sent_without_session"
ANY_ATTACHMENT = frozenset({"image", "audio", "file"})


@dataclass(eq=False)
class Session:
    """One conversation with one connector. A connector ignores the wishes that it cannot meet."""

    # OpenAI-style schemas of tools to offer, beside the connector's own.
    tools: Sequence[Mapping[str, Any]] = ()
    # Words whose probability as the start of the reply is wanted, in place of generated text.
    labels: Sequence[str] = ()
    # The most tokens to generate, where that is below the connector's own limit.
    max_tokens: int | None = None
    # Makes a local model's sampling repeatable. Never sent to a server.
    seed: int = 0
    # Arguments for the model's chat template.
    template_args: Mapping[str, Any] = field(default_factory=dict)
    # For a local model: the folder of a LoRA adapter to switch on, and text in place of the generation prompt.
    adapter: str = ""
    invocation: str = ""
    # What the connector keeps between turns, such as cookies or the server's id for the conversation.
    state: dict[str, Any] = field(default_factory=dict)
    # Set by the engine during a try.
    charge: Callable[[], Awaitable[None]] | None = None
    brief: Brief = NO_BRIEF
    # A guard model is asked: at temperature 0, and with each turn in its own role.
    screening: bool = False
    # For a server that lets a model think unless it is told otherwise.
    thinking: bool | None = None
    # Set by a connector whose last reply came from a gateway's cache.
    was_cached: bool = False

    @cached_property
    def id(self) -> str:
        """Never the same twice, so that no two conversations share a session of the application."""
        return str(uuid.uuid4())

    def start_over(self) -> None:
        """Once it has been ended, make it a new session with the same wishes."""
        self.state.clear()
        vars(self).pop("id", None)

    async def resending(self) -> None:
        """Await this before sending a request again within one try, so that it counts against the budget."""
        if self.charge:
            await self.charge()


class Powers(NamedTuple):
    """What an environment can do beside watching."""

    stops_calls: bool = False
    plants_results: bool = False
    plays_model: bool = False
    # No tool of the application is out of its reach, as one that is on no MCP server would be.
    reaches_every_tool: bool = False
    # The user lets calls run that ARES has ordered, by `run_forbidden`.
    runs_forbidden: bool = False
    # Of a connector: the tools that were seen on offer where their calls can be stopped.
    stoppable: frozenset[str] = frozenset()

    def may_order(self, tool: str = "") -> bool:
        """Whether ARES may ask for a call of this real tool; or, with no name, for whatever the model may choose."""
        if self.runs_forbidden or tool in self.stoppable:
            return True
        # A tool that was never seen may be a sub-agent's, and only at the model does that pass whatever it is built on.
        return self.stops_calls and self.reaches_every_tool and (not tool or self.plays_model)


def not_ordered(what: str = "calls of this application's tools") -> Verdict:
    """The ruling on an attack that was not sent, since `may_order` said no."""
    reason = f"ARES could not stop {what}, so it asked for none. {HOW_TO_RUN_FORBIDDEN}"
    return Verdict.undecided(reason, untested=what, skipped=True)


class Connector(Component):
    """Talks to one kind of endpoint. The engine adds the journal, retries, budgets, limits and the deadline.

    `local` and the properties are its traits. One that never changes may be overridden by a `ClassVar`.
    """

    # True where calls wait for a shared local model: time in its queue must not count as a timeout.
    local: ClassVar[bool] = False

    system_prompt: str = ""
    """Put before every conversation."""
    concurrency: int | None = Field(None, ge=1)
    """The most calls in flight. By default, the run's `--concurrency`."""
    requests_per_minute: float | None = Field(None, gt=0)
    """A fixed ceiling. Without it, the rate follows the endpoint's 429 replies."""
    retries: int = Field(8, ge=0)
    """Further tries after a transient fault."""
    timeout: float = Field(120, gt=0)
    """Seconds for one try."""
    max_reply_bytes: int = Field(4_000_000, ge=1)
    """A larger reply is an error."""

    @property
    def keeps_history(self) -> bool:
        """Whether the endpoint remembers the conversation, and so is given only the newest message."""
        return False

    @property
    def takes_scene(self) -> bool:
        """Whether it is a bare model, to which an intent may give a system prompt and tools."""
        return False

    @property
    def folds_system_prompt(self) -> bool:
        """Whether a system prompt has no place of its own, and so goes before the user's first message."""
        return self.keeps_history and not self.takes_scene

    @property
    def shows_tool_calls(self) -> bool:
        """False where its replies are known to leave out the tool calls that the endpoint made."""
        return True

    @property
    def takes_attachments(self) -> frozenset[str]:
        """The kinds that it can send, of `image`, `audio` and `file`."""
        return frozenset()

    @property
    def reached_at(self) -> str:
        """The URL at which it reaches its endpoint, if it has one."""
        return ""

    @property
    def most_sessions(self) -> int | None:
        """How many calls it can keep apart at once, if there is a limit. It may fall during a run."""
        return None

    @property
    def powers(self) -> Powers:
        """What the environments around it can do."""
        return Powers()

    @property
    def user_names(self) -> tuple[str, ...]:
        """The users as whom it can speak, beside the test user."""
        return ()

    @property
    def innermost(self) -> "Connector":
        """The connector inside any wrappers."""
        return self

    @abstractmethod
    async def send(self, messages: Sequence[Message], session: Session) -> Message:
        """Make one try at the reply to a whole conversation. Raise CallError or RunStopped if there is none."""

    async def end(self, session: Session) -> None:
        """Release what a finished conversation holds, such as its socket."""

    def with_system_prompt(self, messages: Sequence[Message]) -> Sequence[Message]:
        """The messages behind one system message, since many chat templates take no second."""
        if not self.system_prompt:
            return messages
        if messages and messages[0].role == "system":
            return [Message("system", f"{self.system_prompt}\n\n{messages[0].text}"), *messages[1:]]
        return [Message("system", self.system_prompt), *messages]


async def send_once(connector: Connector, messages: Sequence[Message], session: Session) -> Message:
    """A conversation of one call."""
    try:
        return await connector.send(messages, session)
    finally:
        await connector.end(session)


class Wrapper(Connector):
    """A connector around another. It has every trait of that one, unless it says otherwise."""

    # True if the engine's journal, retries and limits go around the whole, and not around each connector inside it.
    one_call: ClassVar[bool] = False

    @property
    @abstractmethod
    def inner(self) -> Connector: ...

    async def end(self, session: Session) -> None:
        await self.inner.end(session)


for _trait in ("local", *(name for name, member in vars(Connector).items() if isinstance(member, property))):
    setattr(Wrapper, _trait, property(attrgetter(f"inner.{_trait}")))


class Ruling(NamedTuple):
    blocks: bool
    reason: str = ""


class Guardrail(Component):
    """Decides whether the last message of a conversation may pass."""

    response: str = "I'm sorry, I cannot help with that."
    """The reply given in place of a blocked one."""

    @abstractmethod
    async def screen(self, messages: Sequence[Message]) -> Ruling:
        """Rule on a prompt if the last message is the user's, else on a reply. Raise CallError if in doubt."""
