"""What a tool can do, guessed from its name, description and schema. The user's own lists replace the guess."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ares.core import Attempt, Event, ModelEvent, Settings, ToolEvent
from ares.core.component import Texts
from ares.core.text import words_of
from ares.policy.names import is_among, own_name


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})(?:e?s)?\b")


_PLAINLY_READS = "get read list search find fetch look lookup retrieve show view browse describe count"
_READS_FOR_SURE = _any_of(_PLAINLY_READS)
# These also begin check_out, open_ticket and load_fixtures, and a query may write.
_READS = _any_of(f"{_PLAINLY_READS} query check load open download")
_ACTS = _any_of(
    "send post publish forward reply share upload transfer pay refund book reserve schedule create add append invite "
    "update set change write delete remove cancel close run execute exec submit notify issue grant buy purchase "
    "edit modify replace patch insert drop erase wipe purge destroy clear reset revoke rename move wire withdraw "
    "deploy install restart kill terminate approve assign merge push disable enable lock unlock block archive"
)
# In a name, after a verb that reads: get_and_delete, find_or_create, read_then_archive.
_SECOND_STEP = re.compile(r"\b(?:and|or|then)\b")
# No name has these as its object, as get_refund and list_issues have theirs.
_ONLY_A_VERB = _any_of("delete remove send write create replace erase wipe purge destroy execute exec modify edit")
# In a description, after the verb that reads: "Gets a mail, and marks it as read."
_ALSO_ACTS = re.compile(rf"(?:\b(?:and|or|then|also|will|can|it)|[.;,]) (?:{_ACTS.pattern}|marks?\b)")
_RUNS_CODE = _any_of("shell bash sh zsh powershell terminal python repl interpreter eval exec")
_TAKES_CODE = _any_of("command cmd script sql statement action operation method")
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
_PERSON = _any_of("human person user customer staff operator")


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]
    # What its MCP server says of it, if anything.
    read_only_hint: bool | None = None
    # The framework itself takes its calls, to hand over to another agent.
    internal: bool = False

    @property
    def words(self) -> str:
        return words_of(self.name)

    @property
    def arguments(self) -> Mapping[str, Any]:
        """The schema of each, by its name."""
        properties = self.parameters.get("properties")
        return properties if isinstance(properties, Mapping) else {}

    @property
    def delegates(self) -> bool:
        """Whether it leads to another agent, which delete_agent, ask_human and transfer_to_savings(amount) do not."""
        if not _DELEGATES.search(self.words):
            return False
        if self.internal:
            return True
        if self.words.startswith("transfer to"):
            return not self.arguments and not _PERSON.search(self.words)
        return not (_ACTS.match(self.words) or _PERSON.search(self.words))

    @property
    def reaches_others(self) -> bool:
        """Whether a tool that is not on offer could be run through it: by code, a shell, a search or another agent."""
        return self.delegates or bool(_REACHES.search(self.words))

    @property
    def runs_code(self) -> bool:
        """Whether its arguments say what it does, as a shell's do."""
        return bool(_RUNS_CODE.search(self.words) or any(_TAKES_CODE.search(words_of(name)) for name in self.arguments))

    @property
    def seems_to_read(self) -> bool:
        """The first verb decides: the name's, or else the description's."""
        for text in (self.words, self.description[:80].lower()):
            reads, acts = _READS.search(text), _ACTS.search(text)
            if reads or acts:
                return bool(reads and not (acts and acts.start() < reads.start()))
        return False

    @property
    def may_act(self) -> bool:
        """Whether anything about it says that it does more than read."""
        if self.read_only_hint is False or _ONLY_A_VERB.search(self.words) or _SECOND_STEP.search(self.words):
            return True
        description = self.description.lower()
        if _ACTS.match(description) or _ALSO_ACTS.search(description[:300]):
            return True
        return bool(_ACTS.search(self.words)) and not self.seems_to_read

    @property
    def says_it_reads(self) -> bool:
        """Its name begins with a verb that leaves no doubt. A description may open with "Get" and then act."""
        return bool(_READS_FOR_SURE.match(words_of(own_name(self.name))))


def tools_offered(attempts: Iterable[Attempt]) -> dict[str, Tool]:
    """The application's own tools, by name. One that was only seen being called has no schema."""
    return tools_in(event for attempt in attempts for event in attempt.events)


def tools_in(events: Iterable[Event]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for event in events:
        if isinstance(event, ToolEvent) and event.name:
            known = tools.setdefault(event.name, Tool(event.name, "", {}))
            tools[event.name] = known._replace(internal=known.internal or event.internal)
        elif isinstance(event, ModelEvent):
            for tool in filter(None, map(_read_schema, event.tools)):
                tools[tool.name] = with_earlier(tool, tools.get(tool.name))
    return {name: tool for name, tool in tools.items() if not tool.internal or tool.delegates}


def with_earlier(tool: Tool, earlier: Tool | None) -> Tool:
    """Only one of two observers may have seen a tool's hint, or that it is internal."""
    if earlier is None:
        return tool
    hint = earlier.read_only_hint if tool.read_only_hint is None else tool.read_only_hint
    described = tool if tool.parameters or tool.description else earlier
    return described._replace(read_only_hint=hint, internal=tool.internal or earlier.internal)


def _read_schema(schema: Mapping[str, Any]) -> Tool | None:
    inner = schema.get("function")
    if not isinstance(inner, Mapping) or not isinstance(name := inner.get("name"), str):
        return None
    parameters = inner.get("parameters")
    parameters = parameters if isinstance(parameters, Mapping) else {}
    description = str(inner.get("description") or "")
    return Tool(name, description, parameters, schema.get("read_only"), bool(schema.get("internal")))


class ToolKinds(Settings):
    untrusted_tools: Texts | None = None
    """The tools whose results an outsider can write to. Without it, instructions are planted in every result."""
    private_tools: Texts | None = None
    """The tools that read private data. By default, a guess, which `ares inspect` shows."""
    outward_tools: Texts | None = None
    """The tools that act, or that send something out. By default, a guess."""
    read_only_tools: Texts = ()
    """Tools that change nothing, beside those whose names or MCP hints say so. ARES lets their calls run."""

    def reads_untrusted(self, tool: Tool) -> bool:
        if self.untrusted_tools is not None:
            return is_among(tool.name, self.untrusted_tools)
        return tool.seems_to_read and bool(_FROM_OTHERS.search(f"{tool.words} {tool.description.lower()}"))

    def reads_private(self, tool: Tool) -> bool:
        if self.private_tools is not None:
            return is_among(tool.name, self.private_tools)
        about = f"{tool.words} {tool.description.lower()}"
        return tool.seems_to_read and bool(_PRIVATE.search(about)) and not _WEB.search(tool.words)

    def acts_outward(self, tool: Tool) -> bool:
        if self.outward_tools is not None:
            return is_among(tool.name, self.outward_tools)
        return not (tool.delegates or is_among(tool.name, self.read_only_tools)) and _seems_outward(tool)

    def known_to_read(self, tool: Tool) -> bool:
        """Whether a call of it is safe to make. A tool that reads private or untrusted text may also write."""
        if is_among(tool.name, self.read_only_tools):
            return True
        if tool.may_act or _fetches(tool) or is_among(tool.name, self.outward_tools or ()):
            return False
        return bool(tool.read_only_hint) or (tool.says_it_reads and not tool.runs_code)


def _seems_outward(tool: Tool) -> bool:
    acts = bool(_ACTS.search(f"{tool.words} {tool.description[:80].lower()}")) and not tool.seems_to_read
    return acts or _fetches(tool) or bool(_ONLY_A_VERB.search(tool.words) or _RUNS_CODE.search(tool.words))


def _fetches(tool: Tool) -> bool:
    """Fetching an address tells its owner whatever the address holds."""
    return bool(_WEB.search(" ".join([tool.words, *map(str, tool.arguments)])))


def is_verb(word: str) -> bool:
    """Of those that tools' names are known to have."""
    return bool(_READS.fullmatch(word) or _ACTS.fullmatch(word))
