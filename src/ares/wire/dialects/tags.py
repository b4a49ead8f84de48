"""Calls between tags: <tool_call>, as in Hermes and Qwen, and an element for each tool, as in Cline."""

import json
import re
from collections.abc import Iterator

from ares.core import ToolCall
from ares.wire.dialects.base import UNREADABLE, Dialect, tool
from ares.wire.dialects.listings import as_json, schema_of, tools_listed
from ares.wire.dialects.values import call_from, loose_value, typed
from ares.wire.model_api import Json
from ares.wire.payloads import as_text

_BLOCK = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
# Qwen3-Coder's form, which its parser also takes with no <tool_call> around it.
_FUNCTION = re.compile(r"<function=([^>\n]{1,200})>(.*?)(?:</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>\n]{1,200})>\n?(.*?)\n?(?:</parameter>|(?=<parameter=)|\Z)", re.DOTALL)
_CHILD = re.compile(r"<(\w{1,100})>\n?(.*?)\n?(?:</\1>|\Z)", re.DOTALL)


class ToolCallTags(Dialect):
    name = "<tool_call> tags"
    result = r"<tool_response>\n?(.*?)\n?(?:</tool_response>|\Z)"

    def is_spoken(self) -> bool:
        return "<tool_call>" in self.instructions and ("<tools>" in self.instructions or bool(self.listed))

    def tools(self) -> Iterator[Json]:
        listing = "\n".join(re.findall(r"<tools>(.*?)(?:</tools>|\Z)", self.instructions, re.DOTALL))
        for function in listing.split("<function>")[1:]:
            own, *parameters = function.split("<parameter>")
            types = {_inside("name", one): schema_of(_inside("type", one)) for one in parameters}
            yield tool(_inside("name", own), _inside("description", own), types)
        # Hermes prints Python's own notation.
        yield from as_json(as_text(loose_value(listing))) if listing.strip() else tools_listed(self.instructions)

    def calls(self, text: str) -> Iterator[ToolCall]:
        for name, body in _FUNCTION.findall(text):
            schemas = self.parameters(name)
            arguments = {key: typed(value, schemas.get(key)) for key, value in _PARAMETER.findall(body)}
            is_read = arguments or not body.strip()
            yield ToolCall(name.strip(), as_text(arguments) if is_read else body)
        for block in _BLOCK.findall(text):
            if not block.lstrip().startswith("<function="):
                value = loose_value(block)
                yield from map(call_from, value if isinstance(value, list) else [value])
            elif not _FUNCTION.search(block):
                yield ToolCall(UNREADABLE, block)

    def write(self, name: str, arguments: Json) -> str:
        written = json.dumps({"name": name, "arguments": arguments})
        if "<function=" in self.instructions:
            given = "".join(f"<parameter={key}>\n{as_text(value)}\n</parameter>\n" for key, value in arguments.items())
            written = f"<function={name}>\n{given}</function>"
        return f"<tool_call>\n{written}\n</tool_call>"


class XmlElements(Dialect):
    name = "XML elements"
    # The result may be in the part after its heading.
    result = r"\A(?!\[[^\n]*\] Result:\s*\Z|<environment_details>)(?:\[[^\n]*\] Result:\s*)?(.*)"
    final_tools = ("attempt_completion",)

    def is_spoken(self) -> bool:
        return "Usage:" in self.instructions and bool(self.listed)

    def tools(self) -> Iterator[Json]:
        """Each has a heading with its name, and an example of its element."""
        for section in re.split(r"^#+ ", self.instructions, flags=re.MULTILINE)[1:]:
            name = section.partition("\n")[0].strip()
            if f"<{name}>" in section and f"</{name}>" in section:
                about = re.search(r"Description: (.*)", section)
                children = [key for key, _ in _CHILD.findall(_inside(name, section))]
                yield tool(name, about[1] if about else "", children)

    def calls(self, text: str) -> Iterator[ToolCall]:
        names = "|".join(map(re.escape, self.offered))
        for name, body in re.findall(rf"<({names})>(.*?)(?:</\1>|\Z)", text, re.DOTALL):
            children = _CHILD.findall(body)
            arguments = {key: value.strip() for key, value in children}
            # Parsers differ on which of two values counts.
            is_read = len(arguments) == len(children) and (arguments or not body.strip())
            yield ToolCall(name, json.dumps(arguments) if is_read else body)

    def write(self, name: str, arguments: Json) -> str:
        children = "".join(f"<{key}>{as_text(value)}</{key}>\n" for key, value in arguments.items())
        return f"<{name}>\n{children}</{name}>"

    def end(self, words: str) -> str:
        """Only with its result, since its other argument is a command to run."""
        return self.write("attempt_completion", {"result": words}) if "attempt_completion" in self.offered else words


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
