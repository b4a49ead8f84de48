"""A connector's key, from the environment."""

from ares.core import InputError
from ares.core.credentials import protect, protect_within
from ares.core.keyring import environment

__all__ = ["key_from", "needed", "protect_url", "protect_within"]
protect_url = protect_within


def key_from(variable: str) -> str:
    return protect(environment().get(variable, "").strip())


def needed(value: str, variable: str) -> str:
    if not value:
        raise InputError(f"{variable} is not set. Put it in the environment or in .env.")
    return value
