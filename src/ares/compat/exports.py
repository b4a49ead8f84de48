"""IBM ARES also exports its classes from each role's package."""

from collections.abc import Callable
from importlib import import_module


def on_demand(package: str, **modules: str) -> Callable[[str], object]:
    """A package's `__getattr__`, which imports a class from its module only when it is asked for."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return find
