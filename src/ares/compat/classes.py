"""Gives a class that IBM ARES also has its `Class(config)`, `Class.template()` and `ClassConfig`."""

import sys
from functools import cache
from typing import Any, TypeVar

from ares.core import Component
from ares.core.component import import_object

C = TypeVar("C", bound=type[Component])


def ibm_class(cls: C) -> C:
    """Keywords still make the class itself. A config makes its blocking face, which is imported only then."""

    def new(called: type, *arguments: Any, **keywords: Any) -> Any:
        if called is cls and (arguments or "config" in keywords):
            return _constructors("construct")(cls, *arguments, **keywords)
        return object.__new__(called)

    def config_class(name: str) -> Any:
        if name == f"{cls.__name__}Config":
            return _constructors("config_class")(cls)
        if elsewhere:
            return elsewhere(name)
        raise AttributeError(f"module '{cls.__module__}' has no attribute '{name}'")

    module = vars(sys.modules[cls.__module__])
    elsewhere, module["__getattr__"] = module.get("__getattr__"), config_class
    added = {"template": _Template(cls)} | ({} if hasattr(cls, "from_config") else {"__new__": staticmethod(new)})
    for name, member in added.items():
        setattr(cls, name, member)
    return cls


class _Template:
    """Not inherited, so that a subclass may have a key of this name."""

    def __init__(self, cls: type) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        if owner is not self._cls:
            raise AttributeError("template")
        return lambda: _constructors("template")(owner)


@cache
def _constructors(name: str) -> Any:
    return import_object(f"ares.engine.ibm.constructors:{name}")
