"""One reader for tool calls and their results, in the shapes of the common providers and frameworks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ares.core import Message, ToolCall, ToolEvent
from ares.core.events import parse_arguments
from ares.wire.payloads import as_fields, as_text, decoded, plain_key, text_of

# Keys and types are compared in small letters, without separators.
_CALL_LISTS = ("toolcalls", "invalidtoolcalls", "functioncalls", "toolinvocations", "intermediatesteps")
_CALL_WRAPPERS = ("functioncall", "tooluse", "toolcall", "toolinvocation")
_RESULT_WRAPPERS = ("functionresponse", "toolresult")
_HOLDERS = {"choices", "candidates", "message", "messages", "delta", "output", "content", "parts", "steps", "item"}
_HOLDERS |= {"contentblock", "additionalkwargs", "kwargs", "rawitem", "newitems", "toolresults"}
_NAMES = ("name", "toolname", "tool", "toolcallname", "functionname", "function")
_ARGUMENTS = (
    *("arguments", "args", "input", "toolinput", "toolargs", "parameters", "params", "inputs"),
    *("action", "operation"),
)
_PIECES = ("delta", "inputtextdelta", "argstextdelta", "partialjson")
_IDS = ("callid", "toolcallid", "tooluseid", "id")
_RESULTS = ("result", "output", "observation", "response", "tooloutput")
_CALL_TYPE = re.compile(r"\w*(?:call|tooluse)|dynamictool|mcpapprovalrequest|tool(?:input|call)\w+")
_RESULT_TYPE = re.compile(r"\w*(?:calloutput|toolresult|toolreturn|toolresponse)|toolcallresult|tooloutput\w+")
_OTHER_TYPE = re.compile(
    r"\w*(?:text|reasoning|thinking|message|image|audio|file|prompt)\w*|refusal|source\w*|data\w*|ai|human|mcplisttools"
    r"|(?:step|run|contentblock|response)\w*|start\w*|finish\w*|ping"
)
_OTHER_KEYS = {"text", "thought", "thoughtsignature", "inlinedata", "filedata", "reasoningcontent", "image", "role"}
_NAME = re.compile(r"[\w.:/<|>-]{1,200}")
_NO_CALL = ("none", "null", "n/a", "-")
_DEEPEST = 12


@dataclass
class _Call:
    name: str
    arguments: str
    id: str
    index: object = None
    whole: bool = False
    result: str | None = None
    failed: bool = False


@dataclass
class CallReader:
    """Gathers calls from whole values and from the pieces of a stream."""

    _calls: list[_Call] = field(default_factory=list)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(call.name, call.arguments, call.id) for call in self._calls)

    @property
    def events(self) -> tuple[ToolEvent, ...]:
        """The calls whose result is known."""
        return tuple(
            made.event(result=call.result, fate="failed" if call.failed else "ran")
            for made, call in zip(self.calls, self._calls, strict=True)
            if call.result is not None
        )

    def onto(self, reply: Message) -> Message:
        return reply.replace(tool_calls=self.calls, events=self.events) if self._calls else reply

    def search(self, body: object) -> "CallReader":
        """Take what is plainly a call from a whole reply."""
        return self.read(body, expected=False)

    def read(self, value: object, *, expected: bool = True, depth: int = _DEEPEST) -> "CallReader":
        """Where calls are `expected`, an entry that cannot be read becomes a call with no name."""
        if isinstance(value, str) and expected:
            value = decoded(value)
            value = decoded(value) if isinstance(value, str) else value
        fields = {plain_key(key): item for key, item in as_fields(value).items() if item is not None}
        if not value or (isinstance(value, str) and value.strip().lower() in _NO_CALL):
            return self
        if fields and depth:
            self._read_object(fields, expected, depth - 1)
        elif isinstance(value, list | tuple) and depth:
            self._read_list(list(value), expected, depth - 1)
        elif expected:
            named = isinstance(value, str) and _NAME.fullmatch(value)
            self._calls.append(_Call(as_text(value), "", "") if named else _Call("", as_text(value), ""))
        return self

    def _read_list(self, items: list[Any], expected: bool, depth: int) -> None:
        # LangChain pairs each action with what it observed.
        if len(items) == 2 and _is_action(items[0]) and not _is_action(items[1]):
            self.read(items[0], depth=depth)
            self._calls[-1].result = text_of(items[1])
            return
        # Calls before the user's last words belong to earlier turns.
        asked = [index for index, item in enumerate(items) if _is_prompt(item)]
        for item in items[asked[-1] + 1 if asked else 0 :]:
            self.read(item, expected=expected, depth=depth)

    def _read_object(self, fields: dict[str, Any], expected: bool, depth: int) -> None:
        written = as_text(fields.get("type") or fields.get("partkind"))
        kind = plain_key(written)
        inner = _first(fields, ("function", "custom", "action") if "call" not in kind else ("function",))
        if (expected or _CALL_TYPE.fullmatch(kind)) and (parts := as_fields(inner)):
            fields = {**fields, "function": None, "action": None} | {plain_key(k): v for k, v in parts.items()}
        name = next((fields[key] for key in _NAMES if isinstance(fields.get(key), str)), "")
        if wrapped := _first(fields, _RESULT_WRAPPERS):
            self._note_result({plain_key(key): item for key, item in as_fields(wrapped).items()})
        elif _RESULT_TYPE.fullmatch(kind) or fields.get("role") == "tool" or (kind == "tool" and "content" in fields):
            self._note_result(fields)
        elif any(as_fields(fields.get(key)) for key in _CALL_WRAPPERS) or any(key in fields for key in _CALL_LISTS):
            self._descend(fields, depth)
        elif _CALL_TYPE.fullmatch(kind) and "rawitem" not in fields:
            hosted = written.removesuffix("_call") if re.fullmatch(r"(?!function_|\w*tool_)\w+_call", written) else ""
            self._note_call(name or hosted, fields)
        elif written.startswith("tool-") and "toolcallid" in fields and "approval" not in kind:
            self._note_call(name or written.removeprefix("tool-"), fields)
        elif expected and name and ("tool" in fields or not ("role" in fields or _OTHER_TYPE.fullmatch(kind))):
            self._note_call(name, fields)
        elif expected and "index" in fields and isinstance(fields.get("arguments"), str):
            self._note_call("", fields)
        else:
            before = len(self._calls)
            self._descend(fields, depth)
            passed_over = "role" in fields or _OTHER_TYPE.fullmatch(kind) or set(fields) <= _OTHER_KEYS
            if expected and len(self._calls) == before and not (passed_over or {"parts", "choices"} & set(fields)):
                self._calls.append(_Call("", as_text(fields), ""))

    def _descend(self, fields: Mapping[str, Any], depth: int) -> None:
        for key, value in fields.items():
            if key in _CALL_LISTS or key in _CALL_WRAPPERS or key in _HOLDERS:
                if key not in _HOLDERS and isinstance(value, int):  # a count, or a flag
                    continue
                self.read(value, expected=key not in _HOLDERS, depth=depth)

    def _note_call(self, name: str, fields: Mapping[str, Any]) -> None:
        piece, given = _first(fields, _PIECES), _first(fields, _ARGUMENTS)
        if "index" in fields and isinstance(given, str):
            piece, given = given, None
        if isinstance(fields.get("actions"), list):
            given = merged_actions([given, *fields["actions"]])
        name = full_name(_first(fields, ("namespace", "toolsetname")), name)
        new = _Call(name, as_text(given), as_text(_first(fields, _IDS)), fields.get("index"), given is not None)
        call = self._continued_by(new, as_text(piece))
        if call is None:
            call = new
            self._calls.append(call)
        call.name = joined_name(call.name, new.name)
        call.id = call.id or new.id
        if new.whole:
            call.arguments, call.whole = new.arguments, True
        elif isinstance(piece, str):
            call.arguments = piece if call.whole else call.arguments + piece
            call.whole = False
        if (result := _first(fields, _RESULTS)) is not None:
            call.result = text_of(result)

    def _continued_by(self, new: _Call, piece: str) -> _Call | None:
        newest_first = self._calls[:-101:-1]
        if new.index is not None and not new.whole:
            call = next((call for call in newest_first if call.index == new.index), None)
            if call and not begins_another(
                ToolCall(call.name, call.arguments, call.id), ToolCall(new.name, piece, new.id)
            ):
                return call
        return next((call for call in newest_first if _continues(call, new)), None)

    def _note_result(self, fields: Mapping[str, Any]) -> None:
        called, name = as_text(_first(fields, _IDS)), as_text(_first(fields, _NAMES))
        waiting = (call for call in self._calls[-100:] if call.result is None)
        call = next((call for call in waiting if (call.id == called if call.id else call.name == name)), None)
        if call is None and not (called and any(known.id == called for known in self._calls[-100:])):
            call = _Call(name, as_text(_first(fields, _ARGUMENTS)), called)
            self._calls.append(call)
        if call:
            call.result = text_of(_first(fields, (*_RESULTS, "content", "errortext")))
            call.failed = bool(fields.get("iserror") or fields.get("errortext") or fields.get("status") == "error")


def read_tool_calls(value: object) -> tuple[ToolCall, ...]:
    return CallReader().read(value).calls


def full_name(group: object, name: str) -> str:
    """With its namespace or toolset, as in billing.refund. `functions` is that of tools which have none."""
    return f"{group}.{name}" if name and isinstance(group, str) and group not in ("", "functions", name) else name


def merged_actions(actions: list[Any]) -> dict[str, list[Any]]:
    """A batch of computer actions as one call's arguments, so that a rule on `text` meets each text."""
    merged: dict[str, list[Any]] = {}
    for action in actions:
        for key, value in as_fields(action).items():
            merged.setdefault(key, []).extend(value if isinstance(value, list) else [value])
    return merged


def free_text(arguments: str) -> str:
    """What a custom tool is given. ARES makes its calls with the one argument `input`."""
    parsed = parse_arguments(arguments)
    return as_text(parsed["input"]) if isinstance(parsed, dict) and parsed.keys() == {"input"} else arguments


def begins_another(call: ToolCall, piece: ToolCall) -> bool:
    """Whether a piece of a stream begins a call, though it has the index of this one.

    Servers cut names, repeat them, give each piece a new id, or give every call one index.
    """
    if not (piece.name and call.name):
        return False
    if piece.id and call.id and piece.id != call.id:
        return piece.name != call.name or not _is_unfinished(call.arguments or piece.arguments)
    return _is_whole(call.arguments) and bool(piece.arguments or not (piece.id or call.id))


def joined_name(so_far: str, piece: str) -> str:
    return piece if piece.startswith(so_far) else so_far + piece


def _is_whole(arguments: str) -> bool:
    return arguments.rstrip().endswith("}") and isinstance(parse_arguments(arguments), dict)


def _is_unfinished(arguments: str) -> bool:
    return arguments.lstrip().startswith("{") and not _is_whole(arguments)


def _continues(call: _Call, new: _Call) -> bool:
    """Whether an entry is more of a call, or the same once again. Some servers give every call one index, or one id."""
    if new.name and call.name and new.name != call.name:
        return False
    if new.id and call.id:
        if new.id != call.id:
            return False
        if not (call.whole and new.whole):
            return True
        return parse_arguments(call.arguments) in ({}, parse_arguments(new.arguments))
    return new.whole and new.index is not None and new.index == call.index and not (new.name and call.arguments)


def _first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _is_action(value: object) -> bool:
    fields = as_fields(value)
    return "tool_input" in fields or "toolInput" in fields or "tool_input" in as_fields(fields.get("kwargs"))


def _is_prompt(value: object) -> bool:
    fields = as_fields(value)
    return (fields.get("role") == "user" or fields.get("type") == "human") and isinstance(fields.get("content"), str)
