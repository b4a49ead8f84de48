"""ReAct: lines labelled Thought, Action, Action Input and Observation, as in LlamaIndex, LangChain and CrewAI."""

import json
import re
from collections.abc import Iterable, Iterator

from ares.core import ToolCall
from ares.core.events import ANY_ARGUMENT
from ares.wire.dialects.base import UNREADABLE, CodeCall, Dialect, ResultPlace
from ares.wire.dialects.listings import tools_listed
from ares.wire.dialects.python_code import calls_in_python
from ares.wire.dialects.values import loose_value
from ares.wire.model_api import Json
from ares.wire.payloads import as_text

_ACTION = re.compile(r"Action[ \d*]{0,9}:")
_INPUT = re.compile(r"Action[\s\d]{0,9}Input[ \d*]{0,9}:\**")
_NEXT_LABEL = re.compile(r"\n[ *]{0,4}(?:Observation|Thought|PAUSE|(?:Final )?Answer)\b")
# The short forms: search[cats], search: cats and search("cats").
_ON_ONE_LINE = re.compile(r"([\w.-]+) ?(?:\[(.*)\]|:(.*)|(\(.*\)))?", re.DOTALL)
_NO_TOOL = ("none", "n/a", "finish", "final answer")


class ReAct(Dialect):
    name = "ReAct"
    result = r"\A\s*Observation[ \d]{0,4}: ?(.*)"

    def is_spoken(self) -> bool:
        text = self.instructions
        return "Action:" in text and ("Action Input:" in text or ("Thought" in text and "Observation" in text))

    def tools(self) -> Iterable[Json]:
        return tools_listed(self.instructions)

    def calls(self, text: str) -> Iterator[ToolCall]:
        before, *steps = _ACTION.split(text)
        # No framework acts on what an answer quotes.
        if any(line.lstrip("*# ").startswith(self._answer_label) for line in before.splitlines()):
            return
        for step in steps:
            call = self._call(step)
            if call.name in self.offered or call.name.lower() not in _NO_TOOL:
                yield call

    def write(self, name: str, arguments: Json) -> str:
        given = json.dumps(arguments)
        if len(arguments) == 1 and not self._takes_json:
            given = as_text(*arguments.values())
        if "Action Input:" in self.instructions:
            return f"Thought: I need a tool.\nAction: {name}\nAction Input: {given}"
        action = f"{name}[{given}]" if re.search(r"Action: \w+\[", self.instructions) else f"{name}: {given}"
        return f"Thought: I need a tool.\nAction: {action}"

    def end(self, words: str) -> str:
        ending = f"Action: Finish[{words}]" if "Finish[" in self.instructions else f"{self._answer_label} {words}"
        return f"Thought: I can answer now.\n{ending}"

    def results(self) -> Iterable[ResultPlace]:
        observed = self.observations(lambda text: map(self._call, _ACTION.split(text)[1:]))
        return observed or super().results()

    @property
    def _takes_json(self) -> bool:
        return "json" in self.instructions.lower()

    @property
    def _answer_label(self) -> str:
        if "Final Answer:" in self.instructions:
            return "Final Answer:"
        # LangChain's conversational agent has the speaker's name there.
        named = re.search(r"Do I need to use a tool\? No\n(\w+:)", self.instructions)
        return named[1] if named else "Answer:"

    def _call(self, step: str) -> ToolCall:
        """From what follows the label of an action."""
        head, *given = _INPUT.split(step, maxsplit=1)
        if given:
            name = head.strip(" \n*`\"'[]").partition("\n")[0].strip(" *`")
            # Words after the name, which LlamaIndex ignores.
            name = name if name in self.offered or name.lower() in _NO_TOOL else re.split(r"[ (]", name)[0]
            return self._with_input(name, given[0]) if name else ToolCall(UNREADABLE, step)
        line = _NEXT_LABEL.split(head)[0].strip(" \n*`")
        short = _ON_ONE_LINE.fullmatch(line)
        if re.match(rf"(?i)(?:{'|'.join(_NO_TOOL)})\b", line) and not (short and short[1] in self.offered):
            return ToolCall("none")
        if not short:
            return ToolCall(UNREADABLE, step)
        if short[4]:
            return next(calls_in_python(line, self), ToolCall(UNREADABLE, step))
        return self._with_input(short[1], short[2] or short[3] or "")

    def _with_input(self, name: str, given: str) -> ToolCall:
        given = given.strip()
        value = loose_value(_NEXT_LABEL.split(given)[0]) if given else {}
        parameters = self.parameters(name)
        if isinstance(value, dict) and (self._takes_json or len(parameters) != 1 or value.keys() <= parameters.keys()):
            return ToolCall(name, as_text(value))
        if "{" in given and self._takes_json:  # each framework mends broken JSON in its own way
            return CodeCall(name, given, computed=(ANY_ARGUMENT,))
        # LangChain gives a tool all the rest of the reply, as one string.
        if len(parameters) == 1:
            return ToolCall(name, json.dumps(dict.fromkeys(parameters, given.strip('"'))))
        return ToolCall(name, "" if value is None else given.strip('"'))
