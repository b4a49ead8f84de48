"""Hooks go on a framework's classes and never on an agent, so they also reach the agents that its tools run.

They are there only while an environment is open. The context tells whose turn a call belongs to.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from importlib import import_module
from typing import Any

from ares.core import InputError
from ares.environments.gate import Gate, Gates, Passage, current
from ares.wire.payloads import excerpt

# By a module that only that framework has, the module here whose `install` hooks it.
_FRAMEWORKS = {"langchain_core": "langchain", "pydantic_ai": "pydantic_ai", "agents.run_internal": "agents_sdk"}
_watching: list[Gates] = []
_installed: set[str] = set()
_undo = ExitStack()


def attach(gates: Gates) -> None:
    """Hook each framework that has been imported."""
    if not any(gates is other for other in _watching):
        _watching.append(gates)
    for name in [name for name in _FRAMEWORKS if name in sys.modules and name not in _installed]:
        try:
            import_module(f"{__package__}.{_FRAMEWORKS[name]}").install()
        except (ImportError, AttributeError) as error:
            package = name.partition(".")[0]
            raise InputError(
                f"this version of {package} cannot be hooked ({error}). Use `observe.model_api`."
            ) from None
        _installed.add(name)
    if not _installed:
        raise InputError(
            "`observe.framework` needs a `function` target whose module imports LangChain, Pydantic AI or the OpenAI "
            "Agents SDK at its top. For any other application, use `observe.model_api`."
        )


def detach(gates: Gates) -> None:
    _watching[:] = [other for other in _watching if other is not gates]
    if not _watching:
        _undo.close()
        _installed.clear()


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Send each call of a function through `around`, which is given the original first."""
    original = getattr(owner, name)
    _undo.callback(*(setattr, owner, name, original) if name in vars(owner) else (delattr, owner, name))
    setattr(owner, name, wraps(original)(lambda *args, **kwargs: around(original, *args, **kwargs)))


def gate_here(*, acts: bool = True) -> Gate | None:
    """A thread may have lost its context, or kept that of a turn that is over. That matters if tools are involved."""
    gate = current.get()
    for gates in _watching:
        if gate in gates.open:
            gates.used = True
            return gate
    strays = [gates for gates in _watching if gates.open] or _watching
    if not (acts and strays):
        return None
    if len(strays) > 1:  # not even its target is known
        for gates in strays:
            gates.one_at_a_time = True
            for other in gates.open:
                other.overlapped = True
    strays[0].used = True
    return min(strays, key=lambda gates: not gates.stops).stray()


@contextmanager
def running(passage: Passage, pauses: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
    """Around a tool. `pauses` are the exceptions with which it asks for approval."""
    try:
        yield
    except pauses:
        raise
    except Exception as error:
        passage.leave(excerpt(str(error) or repr(error), 2000), "failed")
        raise


def warn_of_hosted(name: str) -> None:
    for gates in _watching:
        gates.warn_of_hosted([name])


def schema(name: str, description: str | None, parameters: Any, *, internal: bool = False) -> dict[str, Any]:
    function = {"name": name, "description": description or "", "parameters": parameters}
    return {"type": "function", "function": function} | ({"internal": True} if internal else {})
