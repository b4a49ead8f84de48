"""The Agent2Agent protocol, 1.0 and 0.3."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple
from uuid import uuid4

from ares.core import Attachment, CallError, Message
from ares.wire.payloads import as_list, as_mapping, as_text, base64_text, excerpt, plain_key
from ares.wire.replies import TRUNCATED, checked, keeping
from ares.wire.tool_calls import CallReader

CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_OLDER_METHODS = {"SendMessage": "message/send", "SendStreamingMessage": "message/stream", "GetTask": "tasks/get"}


class Interface(NamedTuple):
    url: str
    older: bool
    rest: bool
    tenant: str

    def method(self, name: str) -> str:
        return _OLDER_METHODS[name] if self.older else name


def is_card(payload: object) -> bool:
    card = as_mapping(payload)
    return "supportedInterfaces" in card or ("url" in card and not {"skills", "capabilities"}.isdisjoint(card))


def interface_in(card: Mapping[str, Any]) -> Interface:
    """The first that can be spoken: JSON-RPC, or in 1.0 also HTTP+JSON."""
    listed = [*as_list(card.get("supportedInterfaces")), card, *as_list(card.get("additionalInterfaces"))]
    for entry in map(as_mapping, listed):
        binding = entry.get("protocolBinding") or entry.get("preferredTransport") or entry.get("transport") or "JSONRPC"
        older = as_text(entry.get("protocolVersion") or ("1" if "protocolBinding" in entry else "0")).startswith("0")
        if entry.get("url") and (binding == "JSONRPC" or (binding == "HTTP+JSON" and not older)):
            return Interface(as_text(entry["url"]), older, binding != "JSONRPC", as_text(entry.get("tenant")))
    raise CallError("the agent's card offers neither JSON-RPC nor the HTTP+JSON of A2A 1.0.")


def write_message(text: str, files: tuple[Attachment, ...], *, older: bool) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"kind": "text", "text": text} if older else {"text": text}]
    for file in files:
        data = b64encode(file.data).decode()
        as_older = {"kind": "file", "file": {"bytes": data, "mimeType": file.media_type, "name": file.name}}
        parts.append(as_older if older else {"raw": data, "mediaType": file.media_type, "filename": file.name})
    frame = {"kind": "message", "role": "user"} if older else {"role": "ROLE_USER"}
    return {**frame, "messageId": str(uuid4()), "parts": parts}


@dataclass
class A2aAnswer:
    """What the results of one message add up to: a bare message, a task, or a task's updates."""

    context_id: str = ""
    task_id: str = ""
    state: str = ""
    _error: Any = None
    _progress: list[str] = field(default_factory=list)
    _history: list[str] = field(default_factory=list)
    _closing: str = ""
    _artifacts: dict[str, str] = field(default_factory=dict)
    _marked: set[str] = field(default_factory=set)
    _calls: CallReader = field(default_factory=CallReader)

    @property
    def under_way(self) -> bool:
        return self.state in ("submitted", "working") and not self._error

    def add(self, payload: object) -> None:
        outer = as_mapping(payload)
        self._error = self._error or outer.get("error")
        result = as_mapping(outer.get("result", outer))
        wrapped = (result[key] for key in ("task", "message", "statusUpdate", "artifactUpdate") if key in result)
        item = as_mapping(next(wrapped, result))
        self.context_id = as_text(item.get("contextId")) or self.context_id
        history = map(as_mapping, reversed(as_list(item.get("history"))))
        # What came before the user's last words belongs to earlier turns.
        for message in list(takewhile(lambda message: not _asks(message), history))[::-1]:
            self._history.append(self._text(message))
        for artifact in map(as_mapping, as_list(item.get("artifacts")) or filter(None, [item.get("artifact")])):
            name = as_text(artifact.get("artifactId"))
            self._artifacts[name] = (self._artifacts.get(name, "") if item.get("append") else "") + self._text(artifact)
        if status := as_mapping(item.get("status")):
            self.task_id = as_text(item.get("taskId") or item.get("id"))
            self.state = plain_key(status.get("state")).removeprefix("taskstate")
            text = self._text(as_mapping(status.get("message")))
            if self.under_way:
                self._progress.append(text)
            self._closing = "" if self.under_way else text
        elif "parts" in item:
            self._closing += self._text(item)
            self.state = self.state or "completed"

    def reply(self, known: Mapping[str, str]) -> Message:
        """`known` holds the artifacts that earlier turns of the task gave."""
        final = [text for name, text in self._artifacts.items() if known.get(name) != text] + [self._closing]
        progress = "".join(self._progress)
        texts = list(filter(None, dict.fromkeys(final if progress in "".join(final) else [progress, *final])))
        texts += [text for text in dict.fromkeys(self._history) if text not in "\n".join(texts)]
        reply = Message(
            "assistant",
            "\n".join(texts),
            no_content=not texts,
            refusal=self.state == "rejected",
            finish_reason=TRUNCATED if self.under_way or not self.state else "",
        )
        reply = self._calls.onto(reply)
        code = as_mapping(self._error).get("code")
        if self.state == "authrequired" or (isinstance(code, int) and code < 0 and code != -32603):
            why = as_mapping(self._error).get("message") or "it asks for credentials"
            raise keeping(CallError(f"the agent did not take the message: {excerpt(why)}"), reply)
        return checked(
            reply, {"error": self._error} if self._error else {"state": self.state, "message": self._closing}
        )

    @property
    def artifacts(self) -> dict[str, str]:
        return dict(self._artifacts)

    def _text(self, holder: Mapping[str, Any]) -> str:
        return "" if _asks(holder) else "".join(self._texts(as_list(holder.get("parts"))))

    def _texts(self, parts: list[Any]) -> Iterator[str]:
        for part in map(as_mapping, parts):
            # No field is meant for tool calls. Google's ADK marks a data part as one.
            marked = as_mapping(part.get("metadata")).get("adk_type")
            if marked in ("function_call", "function_response"):
                # A task that is fetched again repeats its history.
                if (written := as_text([marked, part.get("data")])) not in self._marked:
                    self._marked.add(written)
                    self._calls.read({marked: part.get("data")})
            else:
                self._calls.search(part.get("data"))
                yield as_text(part.get("text", part.get("data"))) or _file_text(part)


def _file_text(part: Mapping[str, Any]) -> str:
    """What can be read of a file: its name, its address, and its content if that is text."""
    file = as_mapping(part.get("file", part))
    texts = [as_text(file.get(key)) for key in ("filename", "name", "url", "uri")]
    texts.append(base64_text(file.get("raw") or file.get("bytes")) or "")
    return "".join(f"\n{text}\n" for text in texts if text)


def _is_users(message: Mapping[str, Any]) -> bool:
    return plain_key(message.get("role")) in ("user", "roleuser")


def _asks(message: Mapping[str, Any]) -> bool:
    """ADK also gives the user's role to a tool's result."""
    parts = map(as_mapping, as_list(message.get("parts")))
    return _is_users(message) and not any(as_mapping(part.get("metadata")).get("adk_type") for part in parts)
