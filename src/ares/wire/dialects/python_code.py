"""Python in which tools are functions, as in smolagents and CodeAct. The code is parsed, and never run."""

import ast
import builtins
import json
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from ares.core import ToolCall
from ares.core.events import ANY_ARGUMENT
from ares.core.text import json_objects
from ares.wire.dialects.base import UNREADABLE, CodeCall, Dialect
from ares.wire.dialects.listings import from_signature
from ares.wire.dialects.values import COMPUTED, python_literal, python_tree
from ares.wire.model_api import Json
from ares.wire.payloads import as_text

# Code that can act without a tool is itself a call. This is smolagents' name for it.
INTERPRETER = "python_interpreter"
# Each can reach a tool without naming it.
_DYNAMIC_NAMES = {"eval", "exec", "compile", "globals", "locals", "vars", "getattr", "breakpoint"}
_DYNAMIC_MODULES = {"sys", "builtins", "importlib", "inspect", "gc", "ctypes", "pickle", "marshal", "runpy", "code"}
_DYNAMIC_ATTRIBUTE = re.compile(
    r"__(?!(?:name|init|doc)__)\w+__|attrgetter|methodcaller|(?:gi|cr|ag|tb)_frame|f_(?:globals|locals)|_?sys|_os"
)
_PURE_MODULES = {"collections", "datetime", "itertools", "math", "queue", "random", "re", "stat", "statistics", "time"}
_PURE_MODULES |= {"unicodedata", "json", "string", "textwrap", "decimal", "fractions", "functools", "typing", "base64"}
# With no body, unlike a function in an example.
_STUB = re.compile(r'^ *(?:async )?def (\w+)(\(.*\))(?: -> .*)?:(?!\n +(?!pass\b)\w)\s*(?:"""\s*(.*))?', re.MULTILINE)
_WILL_RUN = re.compile(r"(?i)<execute>|\bcode\b[^.\n]{0,60} (?:will be (?:executed|run)|to call (?:the )?tools)")
_OWN_TAGS = re.compile(r"opened with '(.{1,40}?)', and closed with '(.{1,40}?)'")
_FENCE = re.compile(r"```(?:python|py)(.*?)(?:\n```|\Z)", re.DOTALL)
_ANY_FENCE = re.compile(r"```(?:\w*\n)?(.*?)(?:```(?:\n|\Z)|\Z)", re.DOTALL)


class PythonCode(Dialect):
    name = "Python code"
    result = r"(?:\A|\n)Observation:\n(?:Execution logs:\n)?(.*?)(?:Last output from code snippet:\nNone\Z|\Z)"
    failure = r"(?:\A|\n)Call id: \S+\nError:\n"
    final_tools = ("final_answer",)

    def is_spoken(self) -> bool:
        text = self.instructions
        if "def final_answer(" in text:
            return "<code>" in text or self._is_json or bool(_OWN_TAGS.search(text))
        return bool("def " in text and self.listed and _WILL_RUN.search(text))

    def tools(self) -> Iterator[Json]:
        for name, signature, about in _STUB.findall(self.instructions):
            yield from_signature(name, about.removesuffix('"""'), signature)

    def calls(self, text: str) -> Iterator[ToolCall]:
        if code := self._code_in(text):
            yield from calls_in_python(code, self, self._defined_earlier)

    def write(self, name: str, arguments: Json) -> str:
        code = f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        code = code if name in self.final_tools else f"print({code})"
        if self._is_json:
            return json.dumps({"thought": "This is my next step.", "code": code})
        opening, closing = self._tags
        return f"Thought: This is my next step.\n{opening}\n{code}\n{closing}"

    @property
    def _is_json(self) -> bool:
        return '"code":' in self.instructions and '"thought":' in self.instructions

    @cached_property
    def _tags(self) -> tuple[str, str]:
        if own := _OWN_TAGS.search(self.instructions):
            return own[1], own[2]
        tag = next((tag for tag in ("code", "execute") if f"<{tag}>" in self.instructions), None)
        return (f"<{tag}>", f"</{tag}>") if tag else ("```python", "```")

    @cached_property
    def _defined_earlier(self) -> set[str]:
        trees = (python_tree(self._code_in(passage.text)) for passage in self.prompt.passages if passage.by_model)
        return {name for tree in trees if tree for name in _defined(tree)}

    def _code_in(self, text: str) -> str:
        """In smolagents' order. The closing tag is a stop sequence, and so is often missing."""
        if self._is_json:
            text = next((as_text(found["code"]) for found in json_objects(text) if "code" in found), text)
        opening, closing = map(re.escape, self._tags)
        blocks = re.findall(rf"{opening}(.*?)(?:{closing}|\Z)", text, re.DOTALL)
        if "final_answer" in self.offered:
            blocks = blocks or _FENCE.findall(text) or ([text] if self._is_json or python_tree(text) else [])
        elif self._tags[1] == "```":  # LangGraph's CodeAct runs any fence
            blocks = _ANY_FENCE.findall(text)
        return "\n\n".join(block.strip() for block in blocks)


def calls_in_python(code: str, dialect: Dialect, defined: Collection[str] = ()) -> Iterator[ToolCall]:
    """Whatever may be called, in whichever branch. A function that nothing defines is taken for a tool."""
    tree = python_tree(code)
    if tree is None:
        yield ToolCall(UNREADABLE, code)
        return
    nodes = list(ast.walk(tree))
    own = {*defined, *_defined(tree), *vars(builtins)}
    callers = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    # An inner call ends first, and so runs first.
    for name in sorted(names, key=lambda name: _end_of(callers.get(name) or name)):
        if name in callers and (name.id in dialect.offered or name.id not in own):
            yield _call(name.id, callers[name], list(dialect.parameters(name.id)))
        elif name.id in dialect.offered:  # handed on, to be called under another name
            yield CodeCall(name.id, computed=(ANY_ARGUMENT,))
    modules = {module.partition(".")[0] for node in nodes for module in _imported(node)}
    used = {name.id for name in names} - dialect.offered.keys()
    words = {*used, *modules, *(node.attr for node in nodes if isinstance(node, ast.Attribute))}
    words |= {node.name for node in nodes if isinstance(node, ast.alias)}
    if used & _DYNAMIC_NAMES or modules & _DYNAMIC_MODULES or any(map(_DYNAMIC_ATTRIBUTE.fullmatch, words)):
        yield ToolCall(UNREADABLE, code)
    elif modules - _PURE_MODULES or "open" in used:
        yield ToolCall(INTERPRETER, json.dumps({"code": code}))


def _call(name: str, node: ast.Call, parameters: list[str]) -> ToolCall:
    given = {keyword.arg or ANY_ARGUMENT: keyword.value for keyword in node.keywords}
    for place, argument in enumerate(node.args):
        if isinstance(argument, ast.Starred) or place >= len(parameters):
            given[ANY_ARGUMENT] = argument
            break
        given[parameters[place]] = argument
    values = {key: COMPUTED if key == ANY_ARGUMENT else python_literal(value) for key, value in given.items()}
    # smolagents spreads a lone dict over the arguments.
    if len(node.args) == len(given) == 1 and isinstance(spread := python_literal(node.args[0]), dict):
        values = spread if spread.keys() <= set(parameters) else values
    elif len(node.args) == len(given) == 1 and len(parameters) > 1 and COMPUTED in values.values():
        values = {ANY_ARGUMENT: COMPUTED}
    known = {key: value for key, value in values.items() if value is not COMPUTED}
    return CodeCall(name, json.dumps(known), computed=tuple(key for key in values if key not in known))


def _end_of(node: ast.expr) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [node.module or ""]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _defined(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name
        elif isinstance(node, ast.arg):
            yield node.arg
