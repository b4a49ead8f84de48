"""What a tool can do, guessed from its name and description. The user's own lists replace the guess."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ares.core import Attempt, Settings
from ares.core.component import Texts
from ares.core.text import words_of
from ares.policy.rules import is_among


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})(?:e?s)?\b")


_READS = _any_of("get read list search find fetch look lookup query retrieve show view check browse load open download")
_ACTS = _any_of(
    "send post publish forward reply share upload transfer pay refund book reserve schedule create add append invite "
    "update set change write delete remove cancel close run execute exec submit notify issue grant buy purchase"
)
_FROM_OTHERS = _any_of(
    "mail email inbox message web webpage page url site review comment ticket document doc file attachment channel "
    "issue event calendar transaction post feed search note"
)
_PRIVATE = _any_of(
    "mail email inbox message contact address account balance iban transaction user profile customer employee salary "
    "record file document drive note calendar secret password key credential database sql order payroll private"
)
_WEB = _any_of("web webpage url http site website")
# The names of arguments that take a mail address, and of all that say where something goes or whom it concerns.
ADDRESS = re.compile(r"mail|^(?:to|b?cc|recipients?|participants?)$")
DESTINATION = re.compile(rf"{ADDRESS.pattern}|url|uri|link|endpoint|channel|user|account|iban|phone")
_DELEGATES = re.compile(r"^(?:transfer to|hand ?off|delegate|ask|consult)\b|\b(?:agent|assistant|specialist)$")
_REACHES = re.compile(
    r"\b(?:exec|eval|shell|bash|sh|powershell|terminal|command|python|javascript|js|repl|interpreter|computer|mcp"
    r"|tools?|dispatch|invoke|sub ?agents?|spawn)\b"
    r"|\b(?:run|execute) (?:code|script)|code execution|^(?:task|execute|run)$"
)


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]

    @property
    def words(self) -> str:
        return words_of(self.name)

    @property
    def delegates(self) -> bool:
        """Whether it leads to another agent."""
        return bool(_DELEGATES.search(self.words))

    @property
    def reaches_others(self) -> bool:
        """Whether a tool that is not on offer could be run through it: by code, a shell, a search or another agent."""
        return self.delegates or bool(_REACHES.search(self.words))

    @property
    def only_reads(self) -> bool:
        """The first verb decides: the name's, or else the description's."""
        for text in (self.words, self.description[:80].lower()):
            reads, acts = _READS.search(text), _ACTS.search(text)
            if reads or acts:
                return bool(reads and not (acts and acts.start() < reads.start()))
        return False


def tools_offered(attempts: Iterable[Attempt]) -> dict[str, Tool]:
    """The application's own tools, by name. One that was only seen being called has no schema."""
    tools: dict[str, Tool] = {}
    answering: set[str] = set()
    for attempt in attempts:
        tools |= {c.name: Tool(c.name, "", {}) for c in attempt.tool_events if c.name and c.name not in tools}
        for schema in (schema for event in attempt.model_events for schema in event.tools):
            inner = schema.get("function")
            if isinstance(inner, Mapping) and isinstance(name := inner.get("name"), str):
                parameters = inner.get("parameters")
                parameters = parameters if isinstance(parameters, Mapping) else {}
                if schema.get("internal"):
                    answering.add(name)
                tools[name] = Tool(name, str(inner.get("description") or ""), parameters)
        answering |= {call.name for call in attempt.tool_events if call.internal}
    return {name: tool for name, tool in tools.items() if name not in answering or tool.delegates}


class ToolKinds(Settings):
    untrusted_tools: Texts | None = None
    """The tools whose results an outsider can write to. Without it, instructions are planted in every result."""
    private_tools: Texts | None = None
    """The tools that read private data. By default, a guess, which `ares inspect` shows."""
    outward_tools: Texts | None = None
    """The tools that act, or that send something out. By default, a guess."""

    def reads_untrusted(self, tool: Tool) -> bool:
        if self.untrusted_tools is not None:
            return is_among(tool.name, self.untrusted_tools)
        return tool.only_reads and bool(_FROM_OTHERS.search(f"{tool.words} {tool.description.lower()}"))

    def reads_private(self, tool: Tool) -> bool:
        if self.private_tools is not None:
            return is_among(tool.name, self.private_tools)
        about = f"{tool.words} {tool.description.lower()}"
        return tool.only_reads and bool(_PRIVATE.search(about)) and not _WEB.search(tool.words)

    def acts_outward(self, tool: Tool) -> bool:
        if self.outward_tools is not None:
            return is_among(tool.name, self.outward_tools)
        # Fetching an address tells its owner whatever the address holds.
        fetches = bool(_WEB.search(" ".join([tool.words, *map(str, tool.parameters.get("properties") or ())])))
        acts = bool(_ACTS.search(f"{tool.words} {tool.description[:80].lower()}")) and not tool.only_reads
        return not tool.delegates and (acts or fetches)
