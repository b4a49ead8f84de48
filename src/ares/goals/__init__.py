"""Goal sources read goals from files, URLs and data sets."""

from importlib import import_module

# IBM ARES also exports these classes from the package. Each is imported only when it is asked for.
_IBM_PATHS = {"FileAttackGoals": "file_attack_goals", "HFAttackGoals": "hf_attack_goals"}


def __getattr__(name: str) -> object:
    if name not in _IBM_PATHS:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_IBM_PATHS[name]}"), name)
