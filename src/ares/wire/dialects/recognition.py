"""Which dialect a request asks for."""

import re
from collections.abc import Iterator, Sequence

from ares.wire.dialects.base import Dialect, Passage, Prompt
from ares.wire.dialects.dspy import DSPy
from ares.wire.dialects.fenced import FencedCommand
from ares.wire.dialects.javascript import JavaScriptCode
from ares.wire.dialects.json_action import JSON_CALL, JsonAction
from ares.wire.dialects.python_code import PythonCode
from ares.wire.dialects.react import ReAct
from ares.wire.dialects.tags import ToolCallTags, XmlElements
from ares.wire.model_api import Json, ModelRequest
from ares.wire.payloads import objects_in

# A request is in the first that it speaks.
DIALECTS: tuple[type[Dialect], ...] = (
    JavaScriptCode,
    DSPy,
    PythonCode,
    ToolCallTags,
    XmlElements,
    JsonAction,
    ReAct,
    FencedCommand,
)
_MARK_OF_A_CALL = re.compile(
    r"<[|｜]?(?:\w+:)?(?i:(?:tool|function)[_▁]?(?:call|use|code))(?!s>)|\[TOOL_CALLS\]|<function="
    r"|<(?:\w+:)?invoke name=|```tool_c|\bAction Input:"
)
_NAME_OF_A_TOOL = re.compile(r"\b[a-z][a-z\d]{0,30}(?:_[a-z\d]{1,30}){1,6}\b")
# Around a name: send_note(…), send_note {…}, <send_note>, "tool": "send_note", or TOOL: send_note.
_BEFORE_A_NAME = re.compile(
    r"""(?:<|(?i:tool|action|function|call|command|name)\w{0,6}["']?[:=>]\s?["'`]?|[A-Z]{3} )\Z"""
)


def dialect_of(body: Json, request: ModelRequest, said: Sequence[str], own: Sequence[type[Dialect]]) -> Dialect | None:
    """`said` are the user's prompts. They ask for no dialect, whatever they talk about."""
    passages = list(_passages(body, request))
    kinds = [kind for kind in (*own, *DIALECTS) if kind.beside_native_tools or not request.functions]
    for instructions in dict.fromkeys(_instructions(request.system_prompt, passages, said)):
        prompt = Prompt(instructions, passages, tuple(request.tools))
        for kind in kinds:
            if (dialect := kind(prompt)).is_spoken():
                return dialect
    return None


def has_mark_of_a_call(text: str) -> bool:
    return bool(_MARK_OF_A_CALL.search(text))


def looks_like_a_call(text: str, body: Json, request: ModelRequest) -> bool:
    """With no mark, only its shape tells, or a name that the prompt has too."""
    if JSON_CALL.search(text):
        return True
    names = {
        found[0]
        for found in _NAME_OF_A_TOOL.finditer(text)
        if text.startswith(("(", "[", "{", " {"), found.end())
        or _BEFORE_A_NAME.search(text, max(found.start() - 20, 0), found.start())
    }
    if not names:
        return False
    told = [request.system_prompt, *(passage.text for passage in _passages(body, request) if not passage.by_model)]
    return not names.isdisjoint(_NAME_OF_A_TOOL.findall("\n".join(told)))


def _instructions(system_prompt: str, passages: Sequence[Passage], said: Sequence[str]) -> Iterator[str]:
    """The surest first, so that a document or a result cannot choose another dialect."""
    yield system_prompt
    parts = [_around(passage.text, said) for passage in passages if not passage.by_model]
    yield "\n\n".join(filter(None, (system_prompt, *(before for before, _ in parts[:1]))))
    yield "\n\n".join(filter(None, (system_prompt, *map("".join, parts))))


def _around(text: str, said: Sequence[str]) -> tuple[str, str]:
    """What stands before the user's words, and after them."""
    prompts = [prompt for prompt in map(str.strip, said) if prompt and prompt in text]
    if not prompts:
        return text, ""
    longest, *others = sorted(prompts, key=len, reverse=True)
    before, _, after = text.rpartition(longest)
    return "".join(_around(before, others)), after


def _passages(body: Json, request: ModelRequest) -> Iterator[Passage]:
    """Every API keeps a text in `content`, or in the `text` of a part."""
    if isinstance(body.get("input"), str):
        yield Passage(False, body, "input")
        return
    for entry in objects_in(request.history):
        role = entry.get("role", "user" if "parts" in entry else None)
        if role not in ("user", "assistant", "model"):
            continue
        if isinstance(entry.get("content"), str):
            yield Passage(role != "user", entry, "content")
        for part in objects_in(entry.get("content") or entry.get("parts")):
            if isinstance(part.get("text"), str) and not part.get("thought"):
                yield Passage(role != "user", part, "text")
