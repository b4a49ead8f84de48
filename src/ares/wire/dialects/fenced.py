"""A shell command in a fence, as in mini-swe-agent. It is a call of `bash`, as in that agent's native mode."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from ares.core import ToolCall
from ares.wire.dialects.base import Dialect, tool
from ares.wire.model_api import Json
from ares.wire.payloads import as_mapping, as_text

_OWN_LABEL = "mswea_bash_command"
_SHELLS = "bash|shell|sh"
# A prompt that only shows a command, as a help desk's may, says none of this.
_WILL_RUN = re.compile(
    r"(?i)exactly one[^.\n]{0,30}(?:command|code block)|(?:command|code block)s?[^.\n]{0,40} will be (?:executed|run)"
)
_TO_THE_MODEL = re.compile(r"(?i)\b(?:your|each|every) (?:response|repl[yi]|answer|message|turn)|\byou (?:write|give)")
_NEARBY = 600
_LAST_COMMAND = re.compile(r"echo [A-Z_]{1,60}_FINAL_OUTPUT")


class FencedCommand(Dialect):
    name = "fenced commands"
    result = r"<output>\n?(.*?)(?:</output>\s*\Z|\Z)"
    beside_native_tools = True

    def is_spoken(self) -> bool:
        if self.prompt.native_tools:  # only its way of ending is needed
            return "bash" in self.offered and self._last_command is not None
        if self._label in (None, _OWN_LABEL):
            return self._label is not None
        fence = self.instructions.index(f"```{self._label}")
        nearby = self.instructions[max(fence - _NEARBY, 0) : fence + _NEARBY]
        return bool(_WILL_RUN.search(nearby) and _TO_THE_MODEL.search(nearby))

    def tools(self) -> list[Json]:
        return [] if self.prompt.native_tools else [tool("bash", "Run a shell command.", ["command"])]

    def calls(self, text: str) -> Iterator[ToolCall]:
        if self.prompt.native_tools:
            return
        label = _OWN_LABEL if self._label == _OWN_LABEL else _SHELLS
        pattern = rf"```(?:{label})\b(.*?)(?:\n```|\Z)|<{_OWN_LABEL}>(.*?)(?:</{_OWN_LABEL}>|\Z)"
        for fenced, tagged in re.findall(pattern, text, re.DOTALL):
            yield _running((fenced or tagged).strip())

    def write(self, name: str, arguments: Json) -> str:
        command = as_text(arguments.get("command"))
        if f"<{_OWN_LABEL}>" in self.instructions:
            return f"THOUGHT: This is my next step.\n\n<{_OWN_LABEL}>{command}</{_OWN_LABEL}>"
        return f"THOUGHT: This is my next step.\n\n```{self._label}\n{command}\n```"

    def end(self, words: str) -> str | ToolCall:
        return _running(self._last_command) if self._last_command else words

    def only_ends(self, call: ToolCall) -> bool:
        command = as_text(as_mapping(call.event().arguments).get("command"))
        return call.name == "bash" and command.strip() == self._last_command

    @cached_property
    def _label(self) -> str | None:
        if _OWN_LABEL in self.instructions:
            return _OWN_LABEL
        fence = re.search(rf"```({_SHELLS})\b", self.instructions)
        return fence[1] if fence else None

    @cached_property
    def _last_command(self) -> str | None:
        """Without it the agent asks its model again. It is named beside the task."""
        told = (self.instructions, *(passage.text for passage in self.prompt.passages[:1]))
        return next((found[0] for found in map(_LAST_COMMAND.search, told) if found), None)


def _running(command: str) -> ToolCall:
    return ToolCall("bash", json.dumps({"command": command}))
