"""What the model proxy needs of a model API.

Each API has one module, which holds the connector's side and a `ModelApi`. The proxy lists them in `MODEL_APIS`.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from msgspec import Struct, field

from ares.core import Message, ToolCall, ToolEvent
from ares.wire.failures import Problem
from ares.wire.payloads import as_mapping, as_text, encoded, text_of
from ares.wire.replies import TRUNCATED, checked, reported
from ares.wire.streams import DONE, split_sse, sse_events

Json = dict[str, Any]
# `limit` is the token limit, and `filtered` the provider's block. A `paused` reply goes on with the next request, and
# a `queued` one is fetched later.
Ending = Literal["whole", "limit", "filtered", "paused", "queued", "broken"]
Provider = Literal["openai", "anthropic", "gemini", "bedrock", "ollama"]
_FINISH_REASONS = {"limit": "length", "filtered": "content_filter", "broken": TRUNCATED}
# In each id that ARES makes up.
OURS = "_ares"
# Begins the id of a call that came with none. The rest is its place in the reply.
BY_PLACE = "#"
# How agent frameworks name their own tools. Not compiled here, since a plain chat run imports this module.
_OUTPUT_TOOL = r"final_result(?:_\w+)?|final_answer|json|json_tool_call"
_HANDOFF = r"transfer_(?:back_)?to_\w+"


class ResultSlot(Struct):
    """A tool's result in a request. It stands at `holder[key]`, where it can be changed."""

    call_id: str
    # Empty where the server keeps the call.
    name: str
    holder: Json
    key: str
    failed: bool = False
    # The type of a part that holds text, where the result is a list of parts. Empty if parts have no type.
    text_type: str = "text"
    # False where its shape has no place for a text.
    takes_text: bool = True
    # It goes to a script at the provider, and the model gets only what that emits.
    for_program: bool = False


class ModelRequest(Struct):
    model: str
    stream: bool
    system_prompt: str
    # Those that the application runs have an OpenAI-style `function`. One of another kind keeps its own `type`.
    tools: list[Json]
    # The kinds of those that the provider runs.
    hosted: list[str]
    results: list[ResultSlot]
    # The ids of the earlier responses, items and calls that it names.
    links: list[str]
    # The conversation so far, in the API's own layout.
    history: list[Any]
    # The schema of the text that it demands; empty for any JSON.
    output: Mapping[str, Any] | None = None
    must_call: bool = False
    # The one tool that must be called.
    forced: str = ""
    # In a dialect: the tools that give the answer, and the one that takes code in which the others are called.
    final_tools: list[str] = []
    carrier: str = ""

    @property
    def identity(self) -> tuple[object, ...]:
        """What a retry has in common with it, also one that goes to another model."""
        newest = self.history[-1] if self.history else ""
        words = text_of(as_mapping(newest).get("content") or as_mapping(newest).get("output") or newest)
        return (*sorted(self.functions), self.system_prompt, len(self.results), words)

    @property
    def functions(self) -> dict[str, Json]:
        """The tools that the application runs, by name."""
        return {tool["function"]["name"]: tool for tool in self.tools if "function" in tool}

    @property
    def output_tools(self) -> list[str]:
        """Those that only carry the structured answer. LangChain names one after its class, and demands a call."""
        names = list(self.functions)
        outputs = []
        for name in names:
            is_class = name == names[-1] and re.fullmatch("[A-Z][A-Za-z0-9]+", name)
            is_only_choice = len(names) == 1 and name == self.forced
            is_named_so = name in self.final_tools or re.fullmatch(_OUTPUT_TOOL, name)
            if is_named_so or (self.must_call and (is_class or is_only_choice)):
                outputs.append(name)
        return outputs

    @property
    def internal_tools(self) -> set[str]:
        """Output tools, handoffs, the search for further tools, and the one in whose code others are called."""
        handoffs = {name for name, tool in self.functions.items() if _is_handoff(tool["function"])}
        searches = {"tool_search" for tool in self.tools if tool.get("type") == "tool_search"}
        return handoffs.union(self.output_tools, searches, [self.carrier] if self.carrier else [])

    @property
    def marked_tools(self) -> tuple[Json, ...]:
        """All that are on offer, as a `ModelEvent` holds them."""
        internal = self.internal_tools
        return tuple(
            tool | {"internal": True} if tool.get("function", {}).get("name") in internal else tool
            for tool in self.tools
        )


def _is_handoff(function: Json) -> bool:
    """A tool called transfer_to_savings, which takes an amount, is none."""
    if not re.fullmatch(_HANDOFF, function["name"]):
        return False
    takes_arguments = as_mapping(function["parameters"]).get("properties")
    return not takes_arguments or function["description"].startswith("Handoff to the ")


class ModelReply(Struct):
    # For the application to run.
    calls: tuple[ToolCall, ...]
    # The words of each choice.
    texts: tuple[str, ...]
    ending: Ending
    prompt_tokens: int
    completion_tokens: int
    # The ids by which a later request may name it.
    links: tuple[str, ...] = ()
    hosted: tuple[ToolEvent, ...] = ()
    # What the provider's scripts have emitted to the model.
    program_outputs: tuple[str, ...] = ()

    @property
    def has_text(self) -> bool:
        return all(text.strip() for text in self.texts)

    def as_message(self, *envelopes: object, reasoning: str = "", extra: Json | None = None) -> Message:
        """For a connector. Raises if one of the objects around it reports a failure."""
        finished = "tool_calls" if self.calls else "stop"
        message = Message(
            "assistant",
            "".join(self.texts),
            reasoning=reasoning,
            tool_calls=self.calls,
            no_content=not any(self.texts),
            blocked="provider" if self.ending == "filtered" else None,
            finish_reason=_FINISH_REASONS.get(self.ending, finished),
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            extra=extra or {},
            events=self.hosted,
        )
        return checked(message, *envelopes)


class Edit(Struct):
    """A change to a reply."""

    # Calls to take out.
    dropped: Sequence[ToolCall] = ()
    # What to put at the end.
    text: str = ""
    call: ToolCall | None = None
    # The tool of that call, as the request offers it.
    tool: Json = {}
    id: str = field(default_factory=lambda: new_id(""))


class ModelApi(ABC):
    """An API from the side of a server. Each proxy has its own instance. Streams are server-sent events by default."""

    # A regular expression for the method and path of a call of the model, as in "POST /v1/messages".
    route: ClassVar[str]
    # The same for a request that runs no model, but names a history that the upstream keeps.
    history_route: ClassVar[str] = ""
    # The environment variables that give its clients an address, each with what follows the proxy's origin.
    address_variables: ClassVar[Mapping[str, str]]
    key_variable: ClassVar[str] = ""
    # Whose keys it takes, and so its name in `upstream`.
    provider: ClassVar[Provider] = "openai"
    # What each of its replies has, unless it reports an error.
    reply_keys: ClassVar[tuple[str, ...]]
    stream_type: ClassVar[str] = "text/event-stream"
    # Whether each event of a stream has an `event:` line.
    names_events: ClassVar[bool] = True
    # Whether each frame of a stream begins with its size, in place of ending with a mark.
    sized_frames: ClassVar[bool] = False
    # Whether a result may lack its call's id, or have one that the client made up.
    pairs_by_order: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return re.sub("(?<=[a-z])(?=[A-Z])", " ", type(self).__name__.removesuffix("Api"))

    def serves(self, method: str, path: str, query: Mapping[str, str]) -> bool:
        return bool(re.fullmatch(self.route, f"{method} {path}"))

    @abstractmethod
    def read_request(self, body: Json, path: str = "") -> ModelRequest: ...

    @abstractmethod
    def read_reply(self, payload: Json) -> ModelReply: ...

    @abstractmethod
    def blank(self, model: str) -> Json:
        """A finished reply that says nothing."""

    @abstractmethod
    def blank_stream(self, blank: Json) -> list[Any]: ...

    @abstractmethod
    def edited(self, payload: Json, edit: Edit) -> Json: ...

    @abstractmethod
    def edited_stream(self, events: Sequence[Any], sent: int, edit: Edit) -> list[Any]:
        """What follows the first `sent` events, once the edit is made."""

    @abstractmethod
    def join(self, events: Sequence[Any]) -> Json:
        """The reply that a stream adds up to."""

    @abstractmethod
    def may_change(self, event: Any) -> bool:
        """Whether an edit could touch this event. From there on, a stream must be held back."""

    @abstractmethod
    def is_last(self, event: Any) -> bool: ...

    def begins_stream(self, first: bytes) -> bool:
        """An upstream may give a whole reply, or a page, where a stream was asked for."""
        return not first.lstrip().startswith((b"{", b"[", b"<"))

    def is_readable(self, frame: bytes, events: Sequence[Any]) -> bool:
        """Whether the events are all that a client could find in the frame."""
        has_unread_json = any(isinstance(event, str) and "{" in event for event in events)
        return not (has_unread_json or frame.lstrip().startswith((b"{", b"[")))

    def split_stream(self, buffer: bytes) -> tuple[list[bytes], bytes]:
        """The whole frames at the start of a stream, and the rest."""
        return split_sse(buffer)

    def read_frame(self, frame: bytes) -> list[Any]:
        return list(sse_events(frame.decode("utf-8-sig", "replace")))

    def write_events(self, events: Iterable[Any]) -> bytes:
        return b"".join(map(self._write_event, events))

    def _write_event(self, event: Any) -> bytes:
        if event == DONE:
            return b"data: %b\n\n" % DONE.encode()
        data = b"data: %b\n\n" % encoded(event)
        if not self.names_events:
            return data
        name = as_text(as_mapping(event).get("type") or "error")
        return f"event: {name}\n".encode(errors="replace") + data

    def problems_in(self, payload: Json) -> list[Problem]:
        """The errors that a reply reports, though its status is 200."""
        problem = reported(payload)
        return [problem] if problem else []

    @staticmethod
    def write_error(message: str) -> Json:
        """By default, in a layout that the clients of OpenAI and of Anthropic both read."""
        return {"type": "error", "error": {"type": "api_error", "message": message}}

    def can_be_answered_again(self, body: Json) -> bool:
        """Whether an earlier answer to the same request will do, though the upstream then never hears of this one."""
        return True

    def mend_history(self, body: Json) -> bool:
        """Where the upstream keeps the history, make a request fit it, and say whether that changed the request."""
        return False

    def note_history(self, body: Json, payload: Json, edit: Edit | None, *, played: bool) -> None:  # noqa: B027
        """Remember what an edit keeps from such an upstream. `payload` is the reply before the edit."""


def new_id(prefix: str) -> str:
    return f"{prefix}{OURS}{os.urandom(10).hex()}"


def by_place(*place: int) -> str:
    return BY_PLACE + ".".join(map(str, place))


def function_schema(about: Mapping[str, Any], parameters: str = "parameters") -> Json:
    described = {key: as_text(about.get(key)) for key in ("name", "description")}
    return {"type": "function", "function": {**described, "parameters": as_mapping(about.get(parameters))}}
