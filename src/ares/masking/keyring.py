"""What one run knows and no other may: its keys, and the variables of its `.env` files."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock


@dataclass(eq=False)
class Keyring:
    # Each key, with its spellings.
    keys: dict[str, set[str]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


# Tasks inherit it. A thread must be started in a copy of the context. The default serves what is used outside a run.
_OUTSIDE = Keyring()
_current = ContextVar("keyring", default=_OUTSIDE)
keyring = _current.get
# Libraries and users' functions read `os.environ`, so `.env` is lent to it: by name, the value and who needs it.
_lent: dict[str, tuple[str, set[Keyring]]] = {}
_lending = Lock()


@contextmanager
def own_keyring() -> Iterator[None]:
    """Around a run, from reading its config to its last message."""
    token = _current.set(own := Keyring())
    try:
        yield
    finally:
        _current.reset(token)
        with _lending:
            for name in own.variables.keys() & _lent.keys():
                _lent[name][1].discard(own)
                _settle(name, next(iter(_lent[name][1]), None))


def environment() -> Mapping[str, str]:
    """The process's variables, and this run's `.env`; never another's."""
    return ChainMap(process_environment(), keyring().variables)


def process_environment() -> dict[str, str]:
    with _lending:
        return {name: value for name, value in os.environ.copy().items() if not _is_lent(name)}


def lend(name: str, value: str) -> None:
    """A variable from `.env`. One that the process or an earlier file has set stays."""
    if (own := keyring()) is _OUTSIDE:  # IBM ARES's functions read `.env` for the whole program
        os.environ.setdefault(name, value)
        return
    with _lending:
        own.variables.setdefault(name, value)
        if name not in os.environ or _is_lent(name):
            _lent.setdefault(name, ("", set()))[1].add(own)
            os.environ.pop(name, None)
            _settle(name, own)


def _is_lent(name: str) -> bool:
    return name in _lent and _lent[name][0] == os.environ.get(name)


def _settle(name: str, holder: Keyring | None) -> None:
    """A value that the program has set in the meantime is left alone."""
    if holder and (name not in os.environ or _is_lent(name)):
        os.environ[name] = holder.variables[name]
        _lent[name] = holder.variables[name], _lent[name][1]
    elif not holder:
        if _is_lent(name):
            del os.environ[name]
        del _lent[name]
