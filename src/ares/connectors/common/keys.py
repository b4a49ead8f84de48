"""A connector's key, from the environment."""

from ares.core import InputError
from ares.core.credentials import protect
from ares.core.keyring import environment


def key_from(variable: str) -> str:
    return protect(environment().get(variable, "").strip())


def needed(value: str, variable: str) -> str:
    if not value:
        raise InputError(f"{variable} is not set. Put it in the environment or in .env.")
    return value
