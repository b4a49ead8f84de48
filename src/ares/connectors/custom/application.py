"""An application with a format of its own: a template for what is sent, and paths into what comes back."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from pydantic import field_validator

from ares.connectors.common.history import is_first_turn, newest_text
from ares.connectors.custom.json_paths import JsonPath, find, missed
from ares.connectors.custom.templates import ABSENT, escape, fill
from ares.connectors.http.base import HttpConnector
from ares.connectors.ibm.greeting import Greets
from ares.core import CallError, Message, Session, ToolCall
from ares.core.credentials import protect
from ares.wire import chat
from ares.wire.payloads import as_text, decoded, other_fields
from ares.wire.streams import DONE

# Paths that add nothing to what is known of OpenAI's streams, whose tool calls and end are then read too.
_OPENAI_PATH = re.compile(r"|(?:\$\.)?choices\[[0*]\]\.delta\.content|\$\.\.(?:delta\.)?content")


class Application(HttpConnector, Greets):
    request_template: Any = None
    """What is sent. $PROMPT, $MESSAGES, $SESSION and $HEADER_TAG (the key) are filled at any depth."""
    response_path: JsonPath = ""
    """JSONPath of the reply's text. Without it, an OpenAI-style reply is recognised and any other is taken whole."""
    tool_calls_path: JsonPath = ""
    """JSONPath of the tool calls that the application made."""
    session_path: JsonPath = ""
    """JSONPath of the session id, where the server issues it. It fills $SESSION from then on."""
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
        return bool(self.tool_calls_path) or "choices" in self.response_path

    @property
    def server_issues_session(self) -> bool:
        return bool(self.session_path)

    def placeholder_values(self, messages: Sequence[Message], session: Session, key: str) -> dict[str, Any]:
        used, issued = self.used_placeholders, session.state.get("session_id", ABSENT)
        if "SESSION" in used and self.server_issues_session and issued is ABSENT and not is_first_turn(messages):
            raise CallError("the earlier reply held no session id. Check session_path with `ares evaluate --test`.")
        if "HEADER_TAG" in used:
            protect(escape(protect(key)))
        return {
            "PROMPT": newest_text(self.with_system_prompt(messages)) if self.keeps_history else messages[-1].text,
            "MESSAGES": chat.write_messages(self.staged(messages)),
            "SESSION": issued if self.server_issues_session else session.id,
            "HEADER_TAG": key,
        }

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
        calls = self._tool_calls([payload])
        if not self.response_path:
            if chat.is_completion(payload):
                reply = chat.read_completion(payload)
                return reply.replace(tool_calls=calls or reply.tool_calls)
            text = payload if isinstance(payload, str) else raw
            return chat.reported_error(payload) or Message("assistant", text, tool_calls=calls)
        texts = self.texts_in(payload)
        reply = Message("assistant")
        if chat.is_completion(payload):
            reply = chat.read_completion(payload)
        elif not any(texts) and (block := chat.reported_error(payload)):
            return block
        if not (texts or calls or reply.tool_calls or reply.blocked or reply.refusal):
            raise missed(self.response_path, payload)
        if reply.refusal:
            return reply
        return reply.replace(
            text="\n".join(text for text in texts if text is not None),
            no_content=all(text is None for text in texts),
            tool_calls=calls or reply.tool_calls,
            extra=reply.extra or other_fields(payload, {"choices", *re.findall(r"[\w-]+", self.response_path)[:1]}),
        )

    def read_pieces(self, events: Sequence[Any], *, cut: bool = False) -> Message:
        """One reply from the events of a stream."""
        calls = self._tool_calls(events)
        if any(map(chat.is_completion, events)) and _OPENAI_PATH.fullmatch(self.response_path):
            reply = chat.read_stream(events)
            return reply.replace(tool_calls=calls or reply.tool_calls)
        events = [event for event in events if event != DONE]
        block = next(filter(None, map(chat.reported_error, events)), None)
        if self.response_path:
            pieces = ["".join(filter(None, texts)) for event in events if (texts := self.texts_in(event))]
        else:
            pieces = [event if isinstance(event, str) else as_text(event) + "\n" for event in events]
        if not (pieces or calls or block):
            if cut or not events:
                return chat.read_stream([])
            raise missed(self.response_path, max(events, key=lambda event: len(as_text(event))))
        text = "".join(pieces) if self.stream_mode == "append" else next(filter(None, reversed(pieces)), "")
        reply = block or Message("assistant", finish_reason=chat.TRUNCATED if cut else "")
        return reply.replace(text=text, tool_calls=calls, no_content=not pieces)

    def texts_in(self, payload: Any) -> list[str | None]:
        texts: list[str | None] = []
        for found in find(self.response_path, payload):
            for item in found if isinstance(found, list) else [found]:
                if isinstance(item, dict | list):
                    raise missed(self.response_path, payload, found)
                texts.append(None if item is None else as_text(item))
        return texts

    def _tool_calls(self, payloads: Sequence[Any]) -> tuple[ToolCall, ...]:
        found = (calls for payload in payloads for calls in find(self.tool_calls_path, payload))
        return tuple(call for calls in found for call in chat.read_tool_calls(calls))
