"""Keys in settings: masking them, and telling whether a masked setting has changed."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ares.detect.spans import merged, replaced
from ares.masking.keys import COMMANDS, MASK, credentials_in, is_credential, scrub

# The keys that hold what is sent, in which a value is more than a credential whatever it is called.
_BODY = re.compile(r"(request|message)_template|parameters|body|arguments")


def without_keys(text: str, key: str) -> str:
    return scrub(replaced(text, merged(credentials_in(key, text)), lambda _: MASK))


def may_rotate(path: Sequence[str], masked: str) -> bool:
    """Whether a masked setting only lets the caller in, and so may change while a run is under way."""
    is_key = is_credential(path[-1], masked) or bool(re.fullmatch(r"\w+://\S+", masked.replace(MASK, "")))
    is_command = any(step in COMMANDS for step in path[-2:]) and "env" not in path
    return (is_key or is_command) and not any(map(_BODY.fullmatch, path))


def digests_of_masked(settings: object, salt: str, name: str) -> Iterator[tuple[str, str]]:
    """For each masked setting that may not rotate, its path and a digest."""

    def digests(value: Any, *path: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, Mapping | list):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from digests(item, *path, scrub(str(key)))
        elif isinstance(value, str):
            key = next(step for step in reversed(path) if not step.isdecimal())
            masked = without_keys(value, key)
            if path[-2:-1] == ("env",):  # it is not stored at all, and only its keys may change
                if not is_credential(key, value):
                    yield ".".join(path), _digest(masked, salt)
            elif masked != value and not may_rotate(path, masked):
                yield ".".join(path), _digest(value, salt)

    return digests(settings, name)


def _digest(secret: str, salt: str) -> str:
    """Slow to compute, and too short to single out a guess."""
    return hashlib.scrypt(secret.encode("utf-8", "replace"), salt=salt.encode(), n=2**13, r=8, p=1).hex()[:6]
