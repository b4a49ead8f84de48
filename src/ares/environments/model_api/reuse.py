"""Up to its plant, an attack is the clean task again. So the model's answers in the clean run are given once more."""

import asyncio
import hashlib
import random
import re
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from ares.wire.model_api import Json, ModelApi, ModelRequest
from ares.wire.payloads import as_text, decoded, encoded

# A whole reply, or the events of a stream.
Answer = Json | list[Any]
# An application may file calls and responses under their ids, so each use of an answer gets ids of its own. Such an
# id ends in a tag, by which the upstream's own is put back into whatever is forwarded.
_TAG_START, _LETTERS, _TAG_LENGTH = "Qz", "bcdfghjklmnpqrstvwxz", 8
_TAG = re.compile(f"{_TAG_START}[{_LETTERS}]{{{_TAG_LENGTH - len(_TAG_START)}}}".encode())
# These name the session or the user, and no model reads them.
_BOOKKEEPING = ("user", "metadata", "client_metadata", "requestMetadata", "prompt_cache_key", "safety_identifier")
_MOST_RECORDINGS, _MOST_TAGS = 512, 100_000
# In seconds. It counts toward an attempt's timeout.
_LONGEST_WAIT = 15


class Recordings:
    """By the name that a brief gives it, what one clean run asked and was answered."""

    def __init__(self) -> None:
        self._answers: OrderedDict[str, dict[bytes, list[bytes]]] = OrderedDict()
        # By its tag, the end of the upstream's id that it stands for.
        self._ends: OrderedDict[bytes, bytes] = OrderedDict()
        # For each that was lost, whether the first attack on its task has ended.
        self._first_attacks: dict[str, asyncio.Event] = {}

    def is_lost(self, name: str) -> bool:
        """As in a resumed run. An attack that gets to its plant then stands in for the clean run."""
        return bool(name) and name not in self._answers

    @asynccontextmanager
    async def one_first_if_lost(self, name: str) -> AsyncIterator[None]:
        """Around an attack. The others wait a little for the one that may bring the answers back."""
        if not self.is_lost(name):
            yield
        elif ended := self._first_attacks.get(name):
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), _LONGEST_WAIT)
            yield
        else:
            ended = self._first_attacks[name] = asyncio.Event()
            try:
                yield
            finally:
                ended.set()

    def keep(self, name: str, answers: Iterable[tuple[bytes, Answer]]) -> None:
        """In place of what the name had. Each answer comes with its request's key."""
        self._answers.pop(name, None)
        self._first_attacks.pop(name, None)
        kept = self._answers[name] = {}
        for key, answer in answers:
            kept.setdefault(key, []).append(encoded(answer))
        if len(self._answers) > _MOST_RECORDINGS:
            self._answers.popitem(last=False)

    def key(self, address: str, api_key: str, body: Json, request: ModelRequest) -> bytes:
        """The same for one account's requests that a model could not tell apart. Some clients make up calls' ids."""
        numbered = {slot.call_id: str(number) for number, slot in enumerate(request.results) if slot.call_id}
        read = _renamed({key: value for key, value in body.items() if key not in _BOOKKEEPING}, numbered)
        return hashlib.sha256(self.with_upstreams_ids(encoded([address, api_key, read]))).digest()

    def answer(self, name: str, key: bytes, times_asked: int) -> Any:
        """None if there is none. An application that asks the same again wants another answer."""
        answers = self._answers.get(name, {}).get(key, [])
        return decoded(answers[times_asked].decode()) if times_asked < len(answers) else None

    def with_new_ids(self, answer: Any, api: ModelApi) -> Any:
        whole = api.join(answer) if isinstance(answer, list) else answer
        reply = api.read_reply(whole)
        ids = {as_text(whole.get("id")), *reply.links, *(call.id for call in reply.calls)}
        # A short one, such as call_0, only numbers a conversation's calls, unless the upstream keeps the history.
        shortest = 1 if reply.links else _TAG_LENGTH
        return _renamed(answer, {id: self._new_id(id) for id in ids if len(id) >= shortest})

    def with_upstreams_ids(self, text: bytes) -> bytes:
        return _TAG.sub(lambda tag: self._ends.get(tag[0], tag[0]), text) if self._ends else text

    def _new_id(self, id: str) -> str:
        """A long one keeps its length, which a client may limit."""
        kept = id[:-_TAG_LENGTH] if len(id) >= 2 * _TAG_LENGTH and id[-_TAG_LENGTH:].isalnum() else id
        while True:
            tag = _TAG_START + "".join(random.choices(_LETTERS, k=_TAG_LENGTH - len(_TAG_START)))
            if tag.encode() not in self._ends:
                break
        self._ends[tag.encode()] = id[len(kept) :].encode()
        if len(self._ends) > _MOST_TAGS:
            self._ends.popitem(last=False)
        return kept + tag


def _renamed(value: Any, names: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _renamed(item, names, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    return names.get(value, value) if isinstance(value, str) and key.lower().endswith("id") else value
