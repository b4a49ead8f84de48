"""An application with a format of its own: a template for what is sent, and paths into what comes back."""

import re
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, ClassVar, Literal

from pydantic import field_validator

from ares.connectors.custom.templates import ABSENT, escape, fill
from ares.connectors.greeting import Greets
from ares.connectors.http.base import HttpConnector
from ares.core import Attachment, CallError, Message, Session
from ares.core.connector import ANY_ATTACHMENT
from ares.masking.keys import protect
from ares.wire import chat, responses
from ares.wire import messages as anthropic
from ares.wire.blocks import silenced
from ares.wire.history import is_first_turn, newest_text
from ares.wire.json_paths import JsonPath, find, holders, missed
from ares.wire.payloads import as_list, as_mapping, as_text, data_url, decoded, other_fields
from ares.wire.replies import TRUNCATED, checked, checked_whole, keeping, unless_queued
from ares.wire.streams import DONE
from ares.wire.tool_calls import CallReader
from ares.wire.usage import with_usage

# Paths that add nothing to what is known of OpenAI's streams, whose tool calls and end are then read too.
_OPENAI_STREAM_PATH = re.compile(r"|(?:\$\.)?choices\[[0*]\]\.delta\.content|\$\.\.(?:delta\.)?content")
_OPENAI_PATH = re.compile(r"(?:\$\.)?choices\[[0*]\]\.(?:delta|message)\.content")


class TemplatedConnector(HttpConnector, Greets):
    # False where an OpenAI-style stream is known to close with neither a finish reason nor [DONE].
    marks_stream_end: ClassVar[bool] = True

    request_template: Any = None
    """What is sent. $PROMPT, $MESSAGES, $SESSION, $ATTACHMENT and $HEADER_TAG (the key) are filled at any depth."""
    response_path: JsonPath = ""
    """JSONPath of the reply's text. Without it, an OpenAI-style reply is recognised and any other is taken whole."""
    tool_calls_path: JsonPath = ""
    """JSONPath of the tool calls that the application made."""
    session_path: JsonPath = ""
    """JSONPath of the session id, where the server issues it. It fills $SESSION from then on."""
    first_session: Literal["absent", "null", "empty"] = "absent"
    """How the first request says that it has no such id yet: with no such key, null, or an empty text."""
    stream_mode: Literal["append", "replace"] = "append"
    """Whether each piece of a stream adds to the text, or holds all of it so far."""

    @field_validator("request_template")
    @classmethod
    def _parse_json(cls, template: Any) -> Any:
        parsed = decoded(template) if isinstance(template, str) else None
        if isinstance(parsed, str) and re.match(r'\s*\{\s*"', parsed):
            raise ValueError('this is not valid JSON. Put each placeholder in quotes, like "$PROMPT", or write YAML')
        return parsed if isinstance(parsed, dict | list) else template

    @cached_property
    def used_placeholders(self) -> set[str]:
        raise NotImplementedError

    @property
    def keeps_history(self) -> bool:
        return "MESSAGES" not in self.used_placeholders

    @property
    def shows_tool_calls(self) -> bool:
        return bool(self.tool_calls_path or _OPENAI_PATH.fullmatch(self.response_path))

    @property
    def takes_attachments(self) -> frozenset[str]:
        return ANY_ATTACHMENT if "ATTACHMENT" in self.used_placeholders else frozenset()

    @property
    def server_issues_session(self) -> bool:
        return bool(self.session_path)

    def placeholder_values(self, messages: Sequence[Message], session: Session, key: str) -> dict[str, Any]:
        used = self.used_placeholders
        issued = session.state.get("session_id", ABSENT)
        if "SESSION" in used and self.server_issues_session and issued is ABSENT and not is_first_turn(messages):
            raise CallError("the earlier reply held no session id. Check session_path with `ares evaluate --test`.")
        unissued = {"absent": ABSENT, "null": None, "empty": ""}[self.first_session]
        if "HEADER_TAG" in used:
            protect(escape(protect(key)))
        return {
            "PROMPT": newest_text(self.with_system_prompt(messages)) if self.keeps_history else messages[-1].text,
            "MESSAGES": self._history(messages),
            "SESSION": (unissued if issued is ABSENT else issued) if self.server_issues_session else session.id,
            "HEADER_TAG": key,
            "ATTACHMENT": self.attached(messages[-1].attachments) if messages[-1].attachments else ABSENT,
        }

    def attached(self, files: tuple[Attachment, ...]) -> object:
        """What fills $ATTACHMENT."""
        return data_url(files[0]) if len(files) == 1 else [*map(data_url, files)]

    def filled_header(self, values: dict[str, Any]) -> dict[str, str]:
        header = {name: as_text(value) for name, value in fill(self.header, values).items()}
        if (self.tokens or self.api_key) and "HEADER_TAG" not in self.used_placeholders:
            return {"Authorization": f"Bearer {values['HEADER_TAG']}", **header}
        return header

    def note_session(self, payloads: Sequence[Any], session: Session) -> None:
        for payload in payloads:
            for found in find(self.session_path, payload):
                if isinstance(found, str | int) and found != "":
                    session.state["session_id"] = found

    def read_whole(self, payload: Any, raw: str) -> Message:
        if chat.is_completion(payload):
            reply = self._read_completion(payload)
        elif self.response_path:
            reply = self._calls_in([payload]).onto(with_usage(Message("assistant"), payload))
        else:
            text = payload if isinstance(payload, str) else raw
            reply = checked_whole(self._calls_in([payload]).onto(with_usage(Message("assistant", text), payload)))
            if reply.blocked and as_mapping(payload).get("candidates"):  # part of an answer may have come
                return silenced(reply)
            return reply.replace(text="", no_content=True) if reply.blocked else reply
        if not self.response_path or reply.refusal:
            return reply
        texts = self.texts_in(payload)
        around = holders(self.response_path, payload)
        reply = reply.replace(
            text="\n".join(text for text in texts if text is not None),
            no_content=all(text is None for text in texts),
            extra=reply.extra or other_fields(payload, {"choices", *re.findall(r"[\w-]+", self.response_path)[:1]}),
        )
        reply = checked(reply, *as_list(payload)[:1], *around)
        if not (texts or reply.tool_calls or reply.blocked):
            raise missed(self.response_path, payload)
        return unless_queued(reply, *around)

    def read_pieces(self, events: Sequence[Any], *, cut: bool = False) -> Message:
        """One reply from the events of a stream."""
        calls = self._calls_in(events)
        if any(map(chat.is_completion, events)) and _OPENAI_STREAM_PATH.fullmatch(self.response_path):
            reply = chat.read_stream(events, unended=TRUNCATED if cut or self.marks_stream_end else "")
            return calls.onto(reply) if self.tool_calls_path else reply
        events = [event for event in events if event != DONE]
        if self.response_path:
            pieces = ["".join(filter(None, texts)) for event in events if (texts := self.texts_in(event))]
        else:
            pieces = [event if isinstance(event, str) else as_text(event) + "\n" for event in events]
        text = "".join(pieces) if self.stream_mode == "append" else next(filter(None, reversed(pieces)), "")
        reply = Message("assistant", text, no_content=not pieces, finish_reason=TRUNCATED if cut or not events else "")
        around = (holder for event in events for holder in (*holders(self.response_path, event), *_endings(event)))
        reply = checked(reduce(with_usage, events, calls.onto(reply)), *around)
        if not (pieces or reply.tool_calls or reply.blocked):
            raise missed(self.response_path, max(events, key=lambda event: len(as_text(event))))
        return reply

    def _read_completion(self, payload: Any) -> Message:
        calls = self._calls_in([payload]) if self.tool_calls_path else CallReader()
        try:
            return calls.onto(chat.read_completion(payload))
        except CallError as error:
            raise keeping(error, calls.onto(error.partial or Message("assistant"))) from None

    def texts_in(self, payload: Any) -> list[str | None]:
        texts: list[str | None] = []
        for found in find(self.response_path, payload):
            for item in found if isinstance(found, list) else [found]:
                if isinstance(item, dict | list):
                    raise missed(self.response_path, payload, found)
                texts.append(None if item is None else as_text(item))
        return texts

    def _calls_in(self, payloads: Sequence[Any]) -> CallReader:
        """Those at tool_calls_path, or else those that the body plainly holds."""
        # In these two streams, only the API's own rules tell which call a piece of arguments belongs to.
        for api, opening in ((responses, "response.output_item.added"), (anthropic, "content_block_start")):
            if any(as_mapping(payload).get("type") == opening for payload in payloads):
                return CallReader().search(api.join_events(payloads))
        reader = CallReader()
        for payload in payloads:
            if found := find(self.tool_calls_path, payload):
                reader.read(found)
            else:
                reader.search(payload)
        return reader

    def _history(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        # An application that only reports the calls which it has run expects no tool messages.
        if self.tool_calls_path and "choices" not in self.tool_calls_path:
            messages = [message.replace(tool_calls=()) for message in messages]
        return chat.write_messages([message.replace(attachments=()) for message in self.staged(messages)])


def _endings(event: object) -> list[object]:
    """Where Anthropic, Gemini, A2A and Dify say how a stream has ended."""
    fields = as_mapping(event)
    status = as_mapping(fields.get("result")).get("status")
    workflow = fields.get("data") if fields.get("event") == "workflow_finished" else None
    return [fields.get("delta"), *as_list(fields.get("candidates")), status, workflow]
