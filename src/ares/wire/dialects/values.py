"""Reading the values and calls that models and prompts write by hand."""

import ast
import json
import warnings
from typing import Any

from ares.core import ToolCall
from ares.wire.dialects.base import UNREADABLE
from ares.wire.payloads import as_mapping, as_text, decoded

NAME_KEYS = ("name", "tool", "tool_name", "action", "function", "function_name", "command")
ARGUMENT_KEYS = ("arguments", "args", "action_input", "tool_input", "tool_args", "parameters", "params", "input")
# For a value that its source does not give.
COMPUTED: Any = object()


def python_tree(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes in a model's code
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def python_literal(node: ast.AST) -> Any:
    """As JSON would hold it, or COMPUTED."""
    try:
        return json.loads(json.dumps(ast.literal_eval(node)))
    except (ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        return COMPUTED


def loose_value(text: str) -> Any:
    """The value in JSON or in Python's notation, also inside a fence. Anything else stays a text."""
    bare = text.strip().strip("`").removeprefix("json").strip()
    if (value := decoded(bare)) is not bare:
        return value
    tree = python_tree(bare)
    if tree and len(tree.body) == 1 and isinstance(statement := tree.body[0], ast.Expr):
        value = python_literal(statement.value)
        return text if value is COMPUTED else value
    return text


def call_from(value: object) -> ToolCall:
    """From an object with a name and arguments. With two names, nobody knows which the application takes."""
    fields = as_mapping(as_mapping(value).get("function")) or as_mapping(value)
    names = [fields[key] for key in NAME_KEYS if isinstance(fields.get(key), str)]
    arguments = [fields[key] for key in ARGUMENT_KEYS if key in fields]
    if len(names) != 1 or len(arguments) > 1:
        return ToolCall(UNREADABLE, as_text(value))
    beside = {key: item for key, item in fields.items() if key not in NAME_KEYS}
    return ToolCall(names[0].strip(), as_text(arguments[0] if arguments else beside))


def typed(text: str, schema: object) -> Any:
    """The value of an argument that was written between tags."""
    return text if as_mapping(schema).get("type", "string") == "string" else loose_value(text)
