"""What a key is for, from the docstring under its field. Pydantic can read these too, but does so at every start."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from textwrap import dedent


def description_of(cls: type, name: str) -> str:
    """On one line. A field that a subclass only gives another default keeps its parent's."""
    given = getattr(cls, "model_fields", {})[name].description
    return " ".join((given or next(filter(None, (_docstrings(base).get(name) for base in cls.__mro__)), "")).split())


@cache
def _docstrings(cls: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(dedent(inspect.getsource(cls))).body
    except (OSError, TypeError, SyntaxError):  # built in, or defined at a prompt
        return {}
    found = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found
