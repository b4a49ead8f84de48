"""How today's plan differs from a stored run's, and whose doing that is: the user's, or a later release's."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ares.config.describe import describe, may_rotate
from ares.config.environment import expand
from ares.config.plan import Plan
from ares.core.text import shorten
from ares.masking.keys import MASK

# Among a component's own keys, changing these changes no result. Anywhere deeper, they may be sent.
_OPERATIONAL = {
    *("concurrency", "requests_per_minute", "retries", "timeout", "max_reply_bytes", "output_path"),
    *("api_key_env_var", "proxy", "device", "batch_size"),
}
ABSENT: Any = object()


class Change(NamedTuple):
    path: tuple[str, ...]
    old: Any
    new: Any

    def __str__(self) -> str:
        if ABSENT in (self.old, self.new):
            return f"{'.'.join(self.path)} was {'added' if self.old is ABSENT else 'removed'}"
        return f"{'.'.join(self.path)} changed from '{shorten(str(self.old), 60)}' to '{shorten(str(self.new), 60)}'"


class Differences:
    def __init__(self, plan: Plan) -> None:
        self._home = plan.home
        self._types = {describe(component, plan.home)["type"] for component in plan.components()}

    def __call__(self, old: Any, new: Any, *path: str) -> list[Change]:
        # Today's release may mask what the run's did not.
        return list(self._between(describe(old, self._home), new, path, own_keys=False))

    def _between(self, old: Any, new: Any, path: tuple[str, ...], *, own_keys: bool) -> Iterator[Change]:
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            own_keys = own_keys or (isinstance(new.get("type"), str) and new["type"] in self._types)
            for key in {**old, **new}:
                pair = old.get(key, ABSENT), new.get(key, ABSENT)
                if own_keys and (key in _OPERATIONAL or all(value in (None, ABSENT) for value in pair)):
                    continue
                if not (key == "type" and _class_name(pair[0]) == _class_name(pair[1])):
                    yield from self._between(*pair, (*path, key), own_keys=own_keys and key == "api_config")
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            if any(any(self._between(*pair, path, own_keys=False)) for pair in zip(old, new, strict=True)):
                yield Change(path, old, new)
        elif (old != new or isinstance(old, bool) != isinstance(new, bool)) and not (
            MASK in (old, new) and may_rotate(path, MASK)
        ):
            yield Change(path, old, new)


class Authorship:
    """Releases add to packaged intents and change their values, but take nothing away."""

    def __init__(self, plan: Plan) -> None:
        written = describe(expand(plan.written, []), plan.home)
        self._all = set(_words(written))
        # A release may put a fact of `application` to a new use.
        self._chosen = set(_words({key: value for key, value in written.items() if key != "application"}))

    def is_users(self, change: Change, stored: Any) -> bool:
        """`stored` is all that the run holds."""
        if change.new is ABSENT:
            return True
        words = set(_words(change.new, change.path[-1], keys=False))
        if change.old is ABSENT:
            return change.path[-1] in self._chosen or bool(words & self._chosen - set(_words(stored)))
        return bool(words & self._all)


def _words(value: Any, key: str = "", *, keys: bool = True) -> Iterator[object]:
    """A number or a switch says nothing without its key."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from [name.replace("-", "_")] * keys
            yield from _words(item, name.replace("-", "_"), keys=keys)
    elif isinstance(value, list):
        for item in value:
            yield from _words(item, key, keys=keys)
    elif value is not None:
        yield value if isinstance(value, str) else (key, value)


def _class_name(path: object) -> object:
    """Our internal classes move between releases."""
    return path.rpartition(".")[2] if isinstance(path, str) and path.startswith("ares.") else path
