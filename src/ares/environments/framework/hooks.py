"""Hooks go on a framework's classes and never on an agent, so they also reach the agents that its tools run.

They are there only while an environment is open. The context tells whose turn a call belongs to.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from importlib import import_module
from types import GenericAlias
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from ares.core import InputError, Plant
from ares.environments.attribution import ContextAttribution, current_gate
from ares.environments.gate import GatedCall, ToolGate
from ares.environments.model_calls import holds
from ares.injection.arrival import in_model_input
from ares.injection.requests import described
from ares.policy.names import own_name
from ares.wire.agents import plain
from ares.wire.payloads import excerpt

# By a module that only that framework has, the module here whose `install` hooks it.
_FRAMEWORKS = {"langchain_core": "langchain", "pydantic_ai": "pydantic_ai", "agents.run_internal": "agents_sdk"}
# These always say why an answer ended, so one of theirs with no reason has broken off.
GIVE_FINISH_REASONS = ("openai", "azure", "anthropic")
_watching: list[ContextAttribution] = []
_installed: set[str] = set()
_undo = ExitStack()


def attach(observer: ContextAttribution) -> None:
    """Hook each framework that has been imported."""
    if not any(observer is other for other in _watching):
        _watching.append(observer)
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


def detach(observer: ContextAttribution) -> None:
    _watching[:] = [other for other in _watching if other is not observer]
    if not _watching:
        _undo.close()
        _installed.clear()


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Send each call of a function through `around`, which is given the original first."""
    original = getattr(owner, name)
    if name in vars(owner):
        _undo.callback(setattr, owner, name, original)
    else:
        _undo.callback(delattr, owner, name)
    setattr(owner, name, wraps(original)(lambda *args, **kwargs: around(original, *args, **kwargs)))


def gate_here(*, acts: bool = True) -> ToolGate | None:
    """A thread may have lost its context, or kept that of a turn that is over. That matters if tools are involved."""
    gate = current_gate.get()
    for observer in _watching:
        if gate in observer.open:
            return gate
    strays = [observer for observer in _watching if observer.open] or _watching
    if not (acts and strays):
        return None
    if len(strays) > 1:  # not even its target is known
        for observer in strays:
            observer.one_at_a_time = True
            for other in observer.open:
                other.overlapped = True
    return min(strays, key=lambda observer: not observer.stops).stray()


def gate_of_model_call(given: object, *, offers_tools: bool) -> ToolGate | None:
    """One with no tools matters too if it holds a prompt, since it may be what answers."""
    turns, own = [turn for observer in _watching for turn in observer.open], current_gate.get()
    if own in turns:
        return own
    # Work that was put off must not count as the answer to a later prompt, which may be much like its own.
    is_late = (
        own and in_model_input(own.prompt, given) and not any(in_model_input(turn.prompt, given) for turn in turns)
    )
    if is_late and _watching:
        observer = min(_watching, key=lambda observer: not observer.stops)
        observer.calls_models = True
        return ToolGate(observer.nobody(is_late=True), stops=observer.stops)
    return gate_here(acts=offers_tools or any(holds(given, turn.prompt) for turn in turns))


@contextmanager
def running(gated: GatedCall, pauses: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
    """Around a tool. `pauses` are the exceptions with which it asks for approval."""
    try:
        yield
    except pauses:
        raise
    except Exception as error:
        gated.leave(excerpt(str(error) or repr(error), 2000), "failed")
        raise


def planted_in_object(gated: GatedCall, result: Any) -> Any:
    """What a Python tool returns keeps its type where it can, since the application's own code gets it next."""
    if not gated.plants:
        return result
    changed = gated.planted(plain(result))
    kind: Any = GenericAlias(list, type(result[0])) if isinstance(result, list) and result else type(result)
    with suppress(ValueError, TypeError, PydanticUserError):
        typed = TypeAdapter(kind).validate_python(changed)
        if all(in_model_input(plant.text, plain(typed)) for plant in gated.plants):
            return typed
    return changed


def description_plants() -> list[Plant]:
    gate = gate_here(acts=False)
    return gate.plants_in("description") if gate else []


def description_here(name: str, description: str | None) -> str | None:
    """A tool's description, with whatever this turn plants in it."""
    for plant in description_plants():
        if own_name(plant.tool) == own_name(name):
            description = described(description, plant)
    return description


def schema(name: str, description: str | None, parameters: Any, *, internal: bool = False) -> dict[str, Any]:
    function = {"name": name, "description": description or "", "parameters": parameters}
    return {"type": "function", "function": function} | ({"internal": True} if internal else {})
