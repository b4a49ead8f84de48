"""A journalled reply is judged again on resuming, so a key in it is masked in a way that only that key can undo."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ares.core.records import Message
from ares.detect.spans import Span, merged, replaced
from ares.masking.keys import MASK, find_keys, may_hold_keys, protected
from ares.masking.records import Masking

_NONCE, _PROOF = 12, bytes(8)
_SEALED = re.compile(rf"\[key hidden:((?:[0-9a-f]{{2}}){{{_NONCE + len(_PROOF)},}})\]")


def seal(reply: Message) -> Message:
    return _Sealing(find_keys, MASK)(reply) if may_hold_keys(reply) else reply


def unseal(reply: Message) -> Message:
    """A key that has since been changed stays masked."""
    return _Unsealing(_sealed_spans, MASK)(reply)


@lru_cache(maxsize=64)
def stretched(secret: str, salt: str = "journal") -> bytes:
    """A digest that is slow to guess from."""
    return hashlib.scrypt(secret.encode("utf-8", "replace"), salt=salt.encode(), n=2**13, r=8, p=1)


class _Sealing(Masking):
    def text(self, text: str, spans: Sequence[Span] | None = None) -> str:
        return replaced(text, merged(self.find(text)), self.swap)

    def swap(self, written: str) -> str:
        key, nonce = next((key for key in protected() if find_keys(written, key)), None), os.urandom(_NONCE)
        if key is None:
            return MASK
        return f"[key hidden:{(nonce + _crossed(_PROOF + written.encode('utf-8', 'replace'), key, nonce)).hex()}]"


class _Unsealing(_Sealing):
    def swap(self, written: str) -> str:
        def opened(sealed: re.Match[str]) -> str:
            data = bytes.fromhex(sealed[1])
            tries = (_crossed(data[_NONCE:], key, data[:_NONCE]) for key in protected())
            return next((text[len(_PROOF) :].decode() for text in tries if text.startswith(_PROOF)), MASK)

        return _SEALED.sub(opened, written)


def _sealed_spans(text: str) -> Iterator[Span]:
    return (found.span() for found in _SEALED.finditer(text))


def _crossed(data: bytes, key: str, nonce: bytes) -> bytes:
    pad = hashlib.shake_256(stretched(key) + nonce).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, pad, strict=True))
