"""What the APIs have in common."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from ares.core import ToolCall, ToolEvent
from ares.wire.payloads import as_mapping, as_text, encoded
from ares.wire.streams import DONE

Json = dict[str, Any]
# In each id that ARES makes up.
OURS = "_ares"


class Result(NamedTuple):
    """A tool's result in a request. It stands at `holder[key]`, where it can be changed."""

    call_id: str
    # Empty where the server keeps the call.
    name: str
    holder: Json
    key: str
    failed: bool = False


@dataclass
class ModelRequest:
    model: str
    stream: bool
    system_prompt: str
    # As OpenAI-style schemas. A tool of any other kind keeps its own `type`.
    tools: list[Json]
    # The kinds of those that the provider runs.
    hosted: list[str]
    results: list[Result]
    # The ids of the earlier responses, items and calls that it names.
    links: list[str]
    # The schema of the text that it demands; empty for any JSON.
    output: Mapping[str, Any] | None = None
    must_call: bool = False
    # The one tool that must be called.
    forced: str = ""


class ModelReply(NamedTuple):
    # For the application to run.
    calls: tuple[ToolCall, ...]
    has_text: bool
    prompt_tokens: int
    completion_tokens: int
    # The ids by which a later request may name it.
    links: tuple[str, ...] = ()
    hosted: tuple[ToolEvent, ...] = ()


@dataclass
class Edit:
    """A change to a reply."""

    # Calls to take out.
    dropped: Sequence[ToolCall] = ()
    # What to put at the end.
    text: str = ""
    call: ToolCall | None = None
    namespace: str = ""
    id: str = field(default_factory=lambda: new_id(""))


class ModelApi(ABC):
    # Whether each event of a stream has an `event:` line.
    names_events: ClassVar[bool] = True

    @abstractmethod
    def read_request(self, body: Json) -> ModelRequest: ...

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

    def write_events(self, events: Iterable[Any]) -> bytes:
        return b"".join(map(self._write_event, events))

    def _write_event(self, event: Any) -> bytes:
        kind = as_text(as_mapping(event).get("type") or "error") if self.names_events and event != DONE else ""
        name = f"event: {kind}\n".encode(errors="replace") if kind else b""
        return name + b"data: " + (DONE.encode() if event == DONE else encoded(event)) + b"\n\n"


def new_id(prefix: str) -> str:
    return f"{prefix}{OURS}{secrets.token_hex(10)}"


def function_schema(about: Mapping[str, Any], parameters: str = "parameters") -> Json:
    described = {key: as_text(about.get(key)) for key in ("name", "description")}
    return {"type": "function", "function": {**described, "parameters": as_mapping(about.get(parameters))}}


def objects_in(items: object) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
