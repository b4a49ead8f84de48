"""The tools that a prompt lists, in the layouts that frameworks and people use."""

import ast
import re
from collections.abc import Iterator

from ares.core.text import json_objects
from ares.wire.dialects.base import tool, tool_with_schema
from ares.wire.dialects.values import loose_value, python_tree
from ares.wire.model_api import Json
from ares.wire.payloads import as_mapping, as_text, objects_in

# The first fit in an annotation decides, as in Array<string>.
_TYPES = {
    "array": r"list|array|sequence|tuple|\w+\[\]",
    "object": r"dict|object|mapping|record|\{",
    "integer": "int",
    "number": "float|number",
    "boolean": "bool",
}
_LINE = re.compile(
    r"^[ \t>*\d.)-]{0,8}`?(?P<name>[A-Za-z][\w.-]{0,80}(?: \w+){0,3}?)`?\*{0,2}(?P<signature>\(.{0,2000}?\))?`?"
    r"(?: -> [^:\n]{1,80}?)?(?::| [-–—] |$)(?P<about>.*)",
    re.MULTILINE,
)
_CHOICE = re.compile(r"(?:one of|one name of|name from) \[([^\]\n]+)\]|\"Final Answer\" or (.+)")
_HEADING = re.compile(r"\b(?:tools|actions|functions)\b[^\n]{0,80}:[ \t]*\n", re.IGNORECASE)
_LABELS = ("thought", "action", "action input", "observation", "question", "answer", "final answer", "args", "returns")


def tools_listed(text: str) -> list[Json]:
    return [*_labelled(text)] or [*as_json(text)] or [*_by_line(text)]


def as_json(text: str) -> Iterator[Json]:
    for found in json_objects(text):
        for entry in objects_in(found.get("tools")) or [found]:
            about = as_mapping(entry.get("function")) or entry
            if isinstance(about.get("name"), str) and isinstance(about.get("description", entry.get("type")), str):
                schema = about.get("parameters") or about.get("input_schema") or about.get("inputSchema")
                yield described(about["name"], as_text(about.get("description")), schema)


def described(name: str, description: str, schema: object) -> Json:
    """`schema` is that of all arguments, or that of each by its name."""
    fields = as_mapping(schema)
    if "properties" in fields or fields.get("type") == "object":
        return tool_with_schema(name, description, fields)
    return tool(name, description, fields)


def from_signature(name: str, description: str, signature: str) -> Json:
    """From Python's notation, as in (to: str, copies: int = 1)."""
    tree = python_tree(f"def f{signature}: ...")
    if not tree or not isinstance(function := tree.body[0], ast.FunctionDef):
        return tool(name, description)
    arguments = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    types = {one.arg: schema_of(ast.unparse(one.annotation) if one.annotation else "") for one in arguments}
    return tool(name, description, types)


def schema_of(annotation: str) -> Json:
    """For a type in Python or TypeScript."""
    kinds = (kind for kind, pattern in _TYPES.items() if re.match(f"(?i)(?:optional.)?(?:{pattern})", annotation))
    return {"type": next(kinds, "string")}


def _labelled(text: str) -> Iterator[Json]:
    """As LlamaIndex and CrewAI write them."""
    for block in text.split("Tool Name: ")[1:]:
        about = re.search(r"Tool Description: (.*?)(?:\nTool Arg|\n\n|\Z)", block, re.DOTALL)
        arguments = re.split(r"\nTool Arg(?:ument)?s: ", block, maxsplit=1)[1:] or [""]
        schema = loose_value(arguments[0].partition("\n")[0])
        if not isinstance(schema, dict):
            schema = next(json_objects(arguments[0]), {})
        name = block.partition("\n")[0].strip()
        # LlamaIndex begins a description with the signature.
        yield described(name, re.sub(rf"\A{re.escape(name)}\(.*\n", "", about[1]) if about else "", schema)


def _by_line(text: str) -> Iterator[Json]:
    """A line names a tool if the prompt gives it as a choice. Failing that, if it stands like one under a heading."""
    chosen = _CHOICE.search(text)
    choices = [name.strip(" '\"") for name in (chosen[1] or chosen[2]).split(",")] if chosen else []
    yield from map(tool, filter(None, choices))
    heading = _HEADING.search(text)
    start = heading.end() if heading else 0
    first_paragraph = start + len(re.split(r"\S\n\n", text[start:], maxsplit=1)[0]) if heading else 0
    lines = list(_LINE.finditer(text, 0 if choices else start))
    named = [line for line in lines if _names_a_tool(line, choices, line.start() < first_paragraph)]
    for line, following in zip(named, [*named[1:], None], strict=False):
        rest = text[line.start("about") : following.start() if following else None]
        about = re.split(r", args: |\n", rest.strip(), maxsplit=1)[0]
        if schema := re.search(r"(?:, args|Takes inputs): (\{.*\})", rest):
            yield described(line["name"], about, loose_value(schema[1]))
        else:
            yield from_signature(line["name"], about, line["signature"] or "()")


def _names_a_tool(line: re.Match[str], choices: list[str], is_under_heading: bool) -> bool:
    name = line["name"]
    if choices:
        return name in choices
    if " " in name or name.lower() in _LABELS or line[0].startswith("    "):
        return False
    return bool(line["signature"]) or "_" in name or (is_under_heading and name.islower())
