"""ARES tests your own LLM application for security and safety failures."""

# Every command imports this file, so it imports nothing itself until a name is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ares.api import Report, evaluate, evaluate_async

__all__ = ["Report", "evaluate", "evaluate_async"]


def __getattr__(name: str) -> object:
    if name in __all__:
        from ares import api

        return getattr(api, name)
    if name == "__version__":
        from importlib.metadata import version

        return version("ares-harness")
    raise AttributeError(f"module 'ares' has no attribute '{name}'")
